#include "cli/record.h"
#include "cli/view/import.h"
#include "model/base/output.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A run can take hours, so find out first whether its results can be kept. */
static bool check_output(const cli_args *args, const char *path, cv_error *error) {
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return cv_fail_in(error, path, "-o needs a file's name: the timeline is kept beside it");
    if (cv_same_file(path, args->operands.at[0]))
        return cv_fail_in(error, path, "this is the program itself; give -o another name");
    return cv_output_is_possible(path, error);
}

static cli_path timeline_beside(const char *schedule) {
    const char *suffix = strrchr(schedule, '.');
    const size_t stem =
        suffix && strcmp(suffix, ".sched") == 0 ? (size_t)(suffix - schedule) : strlen(schedule);
    cli_path timeline;
    snprintf(timeline.text, sizeof timeline.text, "%.*s.trace.json", (int)stem, schedule);
    return timeline;
}

typedef struct {
    const char *timeline;
    const cv_input_options *options;
} source;

static bool import(const cv_session *session, const void *context, cv_input *input,
                   cv_error *error) {
    const source *from = context;
    return cli_record_save(session, from->timeline, error) &&
           cv_input_import(from->timeline, from->options, input, error);
}

static bool save(const cli_args *args, const cv_session *session, const char *path,
                 cv_error *error) {
    const cli_path timeline = timeline_beside(path);
    const cli_path shipped = cli_data_path("machines");
    const cv_input_options options = {.shipped = shipped.text,
                                      .part.step = cli_flag(args, "loop") ? CV_STEADY_STEPS : NULL,
                                      .untraced.is_wanted = cli_flag(args, "untraced")};
    cv_input input = {0};
    const bool saved =
        cli_record_load(session, import, &(source){timeline.text, &options}, &input, error) &&
        cli_import_save(&input.import, path, error);
    if (saved) {
        dup2(STDERR_FILENO, STDOUT_FILENO); /* standard output is the program's */
        cli_import_print(&input, path);
        printf("The measured timeline is in %s, for ui.perfetto.dev and 'ceval import'.\n",
               timeline.text);
        fflush(stdout);
        cv_input_write_remarks(&input, stderr);
    }
    cv_input_free(&input);
    return saved;
}

static bool run(const cli_args *args, cv_error *error) {
    const char *path = NULL;
    cv_session session = {.finds_loop = cli_flag(args, "loop")};
    const bool ran = cli_required(args, "output", &path, error) &&
                     check_output(args, path, error) &&
                     check_output(args, timeline_beside(path).text, error) &&
                     cli_record_run(args, &session, error);
    const bool saved = ran && save(args, &session, path, error);
    cv_session_close(&session);
    if (!ran || !session.ending)
        return saved;
    if (!saved)
        cv_error_write(error, "", stderr);
    return cli_record_failure(&session, error);
}

static const cli_option options[] = {
    {"output", 'o', "FILE", "The schedule to write; app.sched gets app.trace.json beside it"},
    {"loop", 0, NULL, "Find the program's loop, trace a few of its steps, and only time the rest"},
    CLI_RECORD_OPTIONS,
    {"untraced", 0, NULL, "Take what recording cost out of the schedule"},
    {0}};

const cli_command cli_record_command = {
    .name = "record",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .fewest_operands = 1,
    .most_operands = CLI_ANY_NUMBER,
    .summary = "Run a CUDA program and write its schedule",
    .description = "Runs an unmodified CUDA program, PyTorch included, and writes its calls as a "
                   "schedule, with the measured timeline beside it. Exits with the program's "
                   "status, and keeps what it has if the program dies. Needs a GPU.",
    .example = "ceval record -o app.sched --range step --skip 3 -- python3 train.py",
    .options = options,
    .outputs = CLI_OUTPUTS({"output", CV_FILE_SCHEDULE}),
    .run = run,
};
