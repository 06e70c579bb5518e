#include "cli/record.h"

#include "model/base/output.h"
#include "validate/record/environment.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY "libceval-record.so"

static bool find_library(cli_path *library, cv_error *error) {
    const cli_path candidates[] = {cli_program_path(LIBRARY),
                                   cli_program_path("../lib/ceval/" LIBRARY),
                                   {CEVAL_LIBDIR "/" LIBRARY}};
    for (size_t i = 0; i < CV_LENGTH(candidates); i++)
        if (access(candidates[i].text, R_OK) == 0) {
            *library = candidates[i];
            return true;
        }
    return cv_fail(error, CV_MACHINE_FAILED,
                   "this ceval cannot record: " LIBRARY " is built only where the CUDA toolkit "
                   "and CUPTI are installed; 'ceval import' reads a profiler's trace instead");
}

static bool read_options(const cli_args *args, cv_session *session, cv_error *error) {
    const bool is_profiled = cli_flag(args, "profiler-api");
    if (is_profiled && cli_value(args, "range"))
        return cv_fail(error, CV_BAD_INPUT, "choose either --range or --profiler-api");
    session->range = is_profiled ? CV_PROFILER_RANGE : cli_value(args, "range");
    if (session->range && cli_flag(args, "loop"))
        return cv_fail(error, CV_BAD_INPUT, "choose either --loop or a range");
    if (cli_value(args, "skip") && !session->range)
        return cv_fail(error, CV_BAD_INPUT, "--skip needs --range or --profiler-api");
    session->omits_sites = cli_flag(args, "no-sites");
    session->will_count = cli_flag(args, "counters");
    return cv_request_count(&args->request, "skip", 0, INT32_MAX, &session->skip, error);
}

bool cli_record_run(const cli_args *args, cv_session *session, cv_error *error) {
    session->command = args->operands.at;
    return read_options(args, session, error) && find_library(&session->library, error) &&
           cv_session_run(session, error);
}

bool cli_record_load(const cv_session *session, cli_record_loader *load, const void *context,
                     cv_input *input, cv_error *error) {
    if (!load(session, context, input, error))
        return false;
    const uint32_t count = input->import.uncounted.count;
    if (!session->will_count || !count)
        return true;
    if (!session->must_stop)
        fprintf(stderr,
                "ceval record: running %s again, to count %u kernel%s. That is slow; Ctrl-C keeps "
                "those counted so far\n",
                session->command[0], count, count == 1 ? "" : "s");
    if (!cv_session_count(session, input->import.uncounted.at, count, error))
        return false;
    cv_input_free(input);
    return load(session, context, input, error);
}

static bool explain_no_work(const cv_session *session, cv_session_counts counts, cv_error *error) {
    if (!counts.devices && !counts.ranges)
        return cv_fail(error, CV_MACHINE_FAILED,
                       "nothing was recorded: %s did not start CUDA, or found no GPU",
                       session->command[0]);
    if (session->range && !counts.ranges)
        return cv_fail(error, CV_BAD_INPUT, "nothing was recorded: the program %s '%s'%s",
                       strcmp(session->range, CV_PROFILER_RANGE) ? "did not enter the NVTX range"
                                                                 : "did not call",
                       session->range, session->skip ? " often enough for --skip" : "");
    return cv_fail(error, counts.devices ? CV_BAD_INPUT : CV_MACHINE_FAILED,
                   "nothing was recorded: the program ran no copy, fill or kernel%s",
                   session->range ? " in that range" : "");
}

bool cli_record_save(const cv_session *session, const char *path, cv_error *error) {
    cv_output output;
    if (!cv_output_open(&output, path, error))
        return false;
    const cv_session_counts counts = cv_session_write(session, output.stream);
    if (counts.work)
        return cv_output_commit(&output, error);
    cv_output_discard(&output);
    return explain_no_work(session, counts, error);
}

bool cli_record_failure(const cv_session *session, cv_error *error) {
    enum { SIGNALLED = 128 };
    const int ending = session->ending;
    if (WIFSIGNALED(ending))
        return cv_fail(error, (cv_status)(SIGNALLED + WTERMSIG(ending)), "%s died: %s",
                       session->command[0], strsignal(WTERMSIG(ending)));
    return cv_fail(error, (cv_status)WEXITSTATUS(ending), "%s exited with status %d",
                   session->command[0], WEXITSTATUS(ending));
}

typedef struct {
    cv_input_options options;
    const char *keep;
} analysis_source;

static bool load_recording(const cv_session *session, const void *context, cv_input *input,
                           cv_error *error) {
    const analysis_source *source = context;
    cv_input_options options = source->options;
    const char *keep = source->keep;
    if (!options.part.step && !session->range)
        options.part.step = CV_STEADY_STEPS;
    if (keep)
        return cli_record_save(session, keep, error) &&
               cv_input_load(&keep, 1, &options, input, error);
    FILE *file = tmpfile();
    if (!file)
        return cv_fail_errno(error, "write", "a temporary file");
    cv_text path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fileno(file));
    const cv_session_counts counts = cv_session_write(session, file);
    const bool loaded = (counts.work || explain_no_work(session, counts, error)) &&
                        (fflush(file) == 0 || cv_fail_errno(error, "write", "a temporary file")) &&
                        cv_input_load(&(const char *){path.text}, 1, &options, input, error);
    fclose(file);
    if (loaded)
        input->schedule->source.name = session->command[0];
    else if (strcmp(error->file, path.text) == 0)
        snprintf(error->file, sizeof error->file, "%s", session->command[0]);
    return loaded;
}

/* Stopping a long program with Ctrl-C is a way to get its analysis, so a failure is only noted. */
bool cli_record_input(const cli_args *args, cv_input_options options, const char *keep,
                      cv_input *input, cv_error *error) {
    cv_session session = {.finds_loop = true, .leaves_stdout = true};
    *input = (cv_input){0};
    const bool ran =
        (!keep || cv_output_is_possible(keep, error)) && cli_record_run(args, &session, error);
    const bool loaded = ran && cli_record_load(&session, load_recording,
                                               &(analysis_source){options, keep}, input, error);
    cv_session_close(&session);
    if (loaded && !session.range && !options.part.step && !input->import.chosen.count &&
        !cv_input_note(input, error,
                       "No repeating step was found, so this is the whole run, start-up included. "
                       "Mark the part that matters with an NVTX range, and name it with --range."))
        return false;
    if (!ran || !session.ending)
        return loaded;
    if (!loaded) {
        cv_error_write(error, "", stderr);
        return cli_record_failure(&session, error);
    }
    cv_error failure;
    cli_record_failure(&session, &failure);
    return cv_input_note(input, error, "%s; this is what it had run by then.", failure.message);
}

bool cli_record_is_unasked(const cli_args *args, cv_error *error) {
    static const cli_option options[] = {CLI_RECORD_OPTIONS, {.name = "keep-trace"}};
    for (size_t i = 0; i < CV_LENGTH(options); i++)
        if (cli_flag(args, options[i].name))
            return cv_fail(error, CV_BAD_INPUT, "--%s is for a program, which goes after --",
                           options[i].name);
    return true;
}
