#include "sim/import/builder.h"

#include <stdlib.h>

static bool begin(cv_builder *builder, const cv_machine *machine) {
    const cv_trace *trace = builder->trace;
    cv_import *import = builder->import;
    if (!cv_trace_select(trace, builder->options, &builder->selection, builder->error))
        return false;
    import->process = builder->selection.process;
    import->gpus = builder->selection.gpu_count;
    snprintf(import->profile.text, sizeof import->profile.text, "%s", machine->name);
    import->has_rank = trace->has_rank;
    import->world_size = trace->world_size;
    import->is_amd = trace->is_amd;
    import->has_aligned_clocks = trace->has_aligned_clocks;
    import->left_out[CV_LEFT_UNREADABLE] = trace->unreadable;
    import->left_out[CV_LEFT_UNSUPPORTED] = trace->unsupported;
    if (cv_machine_nth(machine, CV_PART_GPU, import->gpus - 1) == CV_NONE)
        return cv_fail_in(builder->error, trace->name,
                          "the trace has work on %u GPUs, more than %s has", import->gpus,
                          machine->name);
    builder->gpu = cv_machine_nth(machine, CV_PART_GPU, 0);
    builder->host = cv_machine_nth(machine, CV_PART_HOST, 0);
    cv_schedule *schedule = import->schedule = cv_schedule_new(trace->name ? trace->name : "trace");
    const cv_trace_device *device = builder->selection.device;
    import->is_known_gpu = device && cv_is_profile_of(machine, device->model);
    return (schedule && (import->gpus > 1 || cv_push(&import->ranks, trace->rank)) &&
            (builder->machine = cv_machine_clone(machine)) &&
            (schedule->machine = cv_arena_strdup(&schedule->arena, machine->name)) &&
            (!device || !device->model || !*device->model ||
             (import->gpu_model = cv_arena_strdup(&schedule->arena, device->model)))) ||
           cv_out_of_memory(builder->error);
}

bool cv_import_on(const cv_trace *trace, const cv_import_options *options,
                  const cv_machine *machine, cv_import *import, cv_error *error) {
    static bool (*const passes[])(cv_builder *) = {
        cv_build_activities, cv_build_streams,  cv_build_order,   cv_build_graphs,
        cv_build_waits,      cv_build_figures,  cv_build_delays,  cv_build_latencies,
        cv_build_kernels,    cv_build_counters, cv_build_demands, cv_build_copies,
        cv_build_handoffs,   cv_build_start_up, cv_build_schedule};
    *import = (cv_import){.kept_contention = options->keep_contention};
    cv_builder builder = {.trace = trace, .options = options, .import = import, .error = error};
    bool built = begin(&builder, machine);
    for (size_t i = 0; built && i < CV_LENGTH(passes); i++)
        built = passes[i](&builder);
    void *scratch[] = {builder.activities.at, builder.streams.at, builder.threads.at,
                       builder.by_start.at, builder.by_end.at};
    for (size_t i = 0; i < CV_LENGTH(scratch); i++)
        free(scratch[i]);
    cv_machine_free(builder.machine);
    return built;
}

void cv_import_free(cv_import *import) {
    cv_schedule_free(import->schedule);
    cv_timeline_free(import->measured);
    free(import->threads.at);
    free(import->ranks.at);
    free(import->collectives.at);
    free(import->uncounted.at);
    *import = (cv_import){0};
}

typedef struct {
    cv_time start, end;
} interval;

static int by_start(const void *a, const void *b) {
    return CV_COMPARE(((const interval *)a)->start, ((const interval *)b)->start);
}

/* With any call of that trait running. `scratch` has room for every call. */
static cv_time time_covered(const cv_import *import, cv_trait trait, interval *scratch) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < import->measured->count; i++)
        if (cv_call_is(&import->schedule->calls.at[i], trait))
            scratch[count++] =
                (interval){import->measured->spans[i].start, import->measured->spans[i].end};
    qsort(scratch, count, sizeof *scratch, by_start);
    cv_time covered = 0, until = 0;
    for (uint32_t i = 0; i < count; i++) {
        covered += CV_MAX(0, scratch[i].end - CV_MAX(scratch[i].start, until));
        until = CV_MAX(until, scratch[i].end);
    }
    return covered;
}

bool cv_import_take_spans(cv_import *import, cv_span **spans) {
    const uint32_t count = import->schedule->calls.count;
    interval *scratch = malloc(((size_t)count + 1) * sizeof *scratch);
    cv_timeline *timeline = import->measured = scratch ? cv_timeline_new(0) : NULL;
    if (timeline) {
        free(timeline->spans);
        timeline->spans = *spans;
        *spans = NULL;
        timeline->count = count;
        timeline->makespan = import->schedule->measured;
        timeline->active = time_covered(import, CV_IS_OPERATION, scratch);
        import->communicating = time_covered(import, CV_IS_COLLECTIVE, scratch);
    }
    free(scratch);
    return timeline != NULL;
}

bool cv_import_add_rank(cv_import *job, const cv_import *rank) {
    if (!job->gpus++) {
        job->process = rank->process;
        job->profile = rank->profile;
        job->is_known_gpu = rank->is_known_gpu;
        job->guessed_link_rate = rank->guessed_link_rate;
    }
    for (cv_left_out reason = 0; reason < CV_LEFT_COUNT; reason++)
        job->left_out[reason] += rank->left_out[reason];
    job->inferred_waits += rank->inferred_waits;
    job->driver_waits += rank->driver_waits;
    job->thread_handoffs += rank->thread_handoffs;
    job->graph_launches += rank->graph_launches;
    job->flattened_graphs += rank->flattened_graphs;
    job->without_call += rank->without_call;
    job->before_start += rank->before_start;
    job->stalls += rank->stalls;
    job->stalled += rank->stalled;
    cv_counting_add(&job->counting, &rank->counting);
    job->kept_contention |= rank->kept_contention;
    job->is_amd |= rank->is_amd;
    job->has_aligned_clocks |= rank->has_aligned_clocks;
    job->world_size = CV_MAX(job->world_size, rank->world_size);
    return cv_push(&job->ranks, rank->ranks.at[0]);
}
