#include "cli/view/import.h"

#include "cli/view/replay.h"
#include "model/base/limits.h"
#include "model/base/output.h"

bool cli_import_save(const cv_import *import, const char *path, cv_error *error) {
    cv_output output;
    if (!cv_output_open(&output, path, error))
        return false;
    cv_import_write(import, output.stream);
    if (ftell(output.stream) > CV_LIMIT_FILE_BYTES)
        fprintf(stderr,
                "%s: warning: ceval reads schedules of up to %s; give it the trace itself, or "
                "import a part with --step or --to\n",
                path, cv_show_size(CV_LIMIT_FILE_BYTES).text);
    return cv_output_commit(&output, error);
}

typedef struct {
    uint32_t kernels, collectives, copies, fills; /* a collective is a kernel too */
} tally;

static tally count_operations(const cv_schedule *schedule) {
    tally counts = {0};
    for (uint32_t i = 0; i < schedule->calls.count; i++) {
        const cv_call *call = &schedule->calls.at[i];
        counts.kernels += call->kind == CV_KERNEL || cv_call_is(call, CV_IS_COLLECTIVE);
        counts.collectives += cv_call_is(call, CV_IS_COLLECTIVE);
        counts.fills += call->kind == CV_MEMSET;
        counts.copies += cv_call_is(call, CV_IS_COPY);
    }
    return counts;
}

/* A graph's lanes are none of the program's. */
static uint32_t count_streams(const cv_schedule *schedule) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < schedule->streams.count; i++)
        count += schedule->streams.at[i].role != CV_STREAM_LANE;
    return count;
}

void cli_import_print_json(const cv_input *input, const char *path) {
    const cv_import *import = &input->import;
    const cv_schedule *schedule = import->schedule;
    const cv_replay replay = cv_replay_of_import(input);
    const tally counts = count_operations(schedule);
    const struct {
        const char *key;
        uint32_t value;
    } numbers[] = {{"process", import->process},
                   {"gpus", import->gpus},
                   {"operations", cv_schedule_operations(schedule)},
                   {"kernels", counts.kernels},
                   {"counted_kernels", import->counting.counted},
                   {"collectives", counts.collectives},
                   {"copies", counts.copies},
                   {"fills", counts.fills},
                   {"streams", count_streams(schedule)},
                   {"threads", schedule->threads.count},
                   {"graph_launches", import->graph_launches},
                   {"inferred_waits", import->inferred_waits},
                   {"inferred_thread_waits", import->thread_handoffs},
                   {"without_call", import->without_call},
                   {"before_start", import->before_start},
                   {"stalls", import->stalls}};
    cv_json json = {.out = stdout};
    cv_json_object(&json, NULL);
    cv_json_string(&json, "schedule", path);
    cv_json_string(&json, "machine", schedule->machine);
    cv_json_string(&json, "gpu_model", import->gpu_model);
    for (size_t i = 0; i < CV_LENGTH(numbers); i++)
        cv_json_integer(&json, numbers[i].key, numbers[i].value);
    cv_json_us(&json, "stalled_us", import->stalled);
    cv_json_boolean(&json, "kept_contention", import->kept_contention);
    cv_json_object(&json, "left_out");
    for (cv_left_out reason = 0; reason < CV_LEFT_COUNT; reason++)
        cv_json_integer(&json, cv_left_out_key(reason), import->left_out[reason]);
    cv_json_end_object(&json);
    cv_json_us(&json, "makespan_us",
               input->untraced.is_applied ? input->untraced.makespan : import->replay.makespan);
    cv_replay_write_json(&json, &replay);
    cv_json_us(&json, "busy_us", import->replay.active);
    cv_json_us(&json, "measured_busy_us", import->measured->active);
    cv_json_end_object(&json);
}

void cli_import_print(const cv_input *input, const char *path) {
    const cv_import *import = &input->import;
    const cv_replay replay = cv_replay_of_import(input);
    const tally counts = count_operations(import->schedule);
    const cli_terminal terminal = cli_terminal_open();
    cli_replay_print(&terminal, &replay);
    printf("Wrote %s for the profile %s, from %s.\n", path, import->schedule->machine,
           cv_import_source_of(import).text);
    printf("  Kernels: %u", counts.kernels);
    if (counts.collectives)
        printf(" (%u of them NCCL's)", counts.collectives);
    printf(", copies: %u, fills: %u\n", counts.copies, counts.fills);
    printf("  GPU busy: %s in the replay, %s measured\n", cv_show_time(import->replay.active).text,
           cv_show_time(import->measured->active).text);
    cv_import_describe(import, "  ", stdout);
}
