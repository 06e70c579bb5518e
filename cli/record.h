/* Runs a command's operands as a program with the recorder in it. */
#ifndef CEVAL_CLI_RECORD_H
#define CEVAL_CLI_RECORD_H

#include "cli/input.h"
#include "validate/record/session.h"

/* clang-format off */
#define CLI_RECORD_OPTIONS \
    {"range", 0, "NAME", "Trace one pass through this NVTX range, and only time the later ones"}, \
    {"profiler-api", 0, NULL, "The same, from cudaProfilerStart to cudaProfilerStop"}, \
    {"skip", 0, "N", "Let N passes through that range go by first, as warm-up"}, \
    {"no-sites", 0, NULL, "Do not record where in the program each call is made"}, \
    {"counters", 0, NULL, "Run the program a second time, to measure its kernels' demands"}
/* clang-format on */

/* Sets the rest of `session` from those options, and runs it. Close it even after a failure. */
bool cli_record_run(const cli_args *args, cv_session *session, cv_error *error);
/* Fills `input` from what a session has logged so far. */
typedef bool cli_record_loader(const cv_session *session, const void *context, cv_input *input,
                               cv_error *error);
/* Loads the recording. With --counters, then counts the kernels that `input` holds, in a second run
 * of the program, and loads it again. */
bool cli_record_load(const cv_session *session, cli_record_loader *load, const void *context,
                     cv_input *input, cv_error *error);
/* Fails, with the reason and without touching `path`, if the program ran no GPU work. */
bool cli_record_save(const cv_session *session, const char *path, cv_error *error);
/* For a program that failed: fills `error` with its status, as a shell would give it. */
bool cli_record_failure(const cv_session *session, cv_error *error);

/* Records the program's loop, and loads that. Its standard output goes to standard error. The
 * trace is kept if `keep` names a file. Free the input even after a failure. */
bool cli_record_input(const cli_args *args, cv_input_options options, const char *keep,
                      cv_input *input, cv_error *error);

/* For a command that was given files: fails if it was also told how to record. */
bool cli_record_is_unasked(const cli_args *args, cv_error *error);

#endif
