/* The runs that one trial gets while its stage stands. */
#include "validate/run/campaign.h"
#include "validate/run/tracer.h"

#include <cuda_profiler_api.h>
#include <stdlib.h>

enum { FEWEST_RUNS = 3, MOST_RUNS = 25, MOST_OBSERVED = 3, MOST_TRACED = 7 };
/* For one trial's timed runs, over all rounds. */
#define DEFAULT_SHARE (150 * CV_MS)

static bool run(cv_campaign *campaign, cv_run_setup *stage, cv_run_observation *observation,
                cv_time *makespan, cv_error *error) {
    const int64_t allowed_ns = (int64_t)(campaign->options.timeout_seconds * 1e9);
    atomic_store(&campaign->deadline_ns, cv_clock_ns() + allowed_ns);
    const bool ran = cv_run_setup_run(stage, observation, makespan, error);
    atomic_store(&campaign->deadline_ns, 0);
    if (ran && *makespan > CV_SECOND) /* a sign of life during a long visit */
        cv_campaign_show_progress(campaign);
    return ran;
}

/* The trial's very first run is the one whose bytes are checked. */
static bool warm_up(cv_campaign *campaign, const cv_run_trial *trial, cv_run_setup *stage,
                    cv_time *makespan, cv_error *error) {
    const bool verifies = !trial->samples.count;
    return (!verifies || cv_rig_clear(stage->rig, trial, error)) &&
           run(campaign, stage, NULL, makespan, error) &&
           (!verifies || cv_rig_verify(stage->rig, trial, error)) &&
           run(campaign, stage, NULL, makespan, error);
}

static uint32_t count_runs(const cv_campaign *campaign, cv_time makespan) {
    const cv_campaign_options *options = &campaign->options;
    double share = (double)DEFAULT_SHARE / options->rounds;
    if (options->budget_seconds > 0) /* half is left for warming up and for setting up */
        share =
            fmin(share, options->budget_seconds * (double)CV_SECOND / 2 / (double)campaign->visits);
    return (uint32_t)fmax(FEWEST_RUNS, fmin(MOST_RUNS, share / (double)CV_MAX(makespan, 1)));
}

static bool time_once(cv_campaign *campaign, cv_run_trial *trial, cv_run_setup *stage,
                      cv_error *error) {
    cv_time makespan;
    if (!run(campaign, stage, NULL, &makespan, error))
        return false;
    pthread_mutex_lock(&campaign->lock);
    const bool kept =
        cv_reserve(&trial->latencies, (size_t)trial->latencies.count + stage->deliveries.count) &&
        cv_push(&trial->samples, makespan);
    for (uint32_t i = 0; kept && i < stage->deliveries.count; i++) {
        const cv_delivery *delivery = stage->deliveries.at[i];
        trial->latencies.at[trial->latencies.count++] = delivery->time - delivery->due;
    }
    pthread_mutex_unlock(&campaign->lock);
    return kept || cv_out_of_memory(error);
}

static bool observe(cv_campaign *campaign, cv_run_setup *stage, cv_run_observation *observation,
                    cv_error *error) {
    const size_t size = (stage->trial->schedule->calls.count + 1) * sizeof(cv_sighting);
    cv_time makespan;
    if (!(observation->sightings = cv_arena_alloc(&stage->arena, size)))
        return cv_out_of_memory(error);
    /* Touched now, so that no page fault falls on the clock. */
    for (uint32_t i = 0; i < stage->trial->schedule->calls.count; i++)
        observation->sightings[i].channel = -1;
    return run(campaign, stage, observation, &makespan, error);
}

static bool time_calls(cv_campaign *campaign, cv_run_trial *trial, cv_run_setup *stage,
                       cv_error *error) {
    const uint32_t calls = trial->schedule->calls.count;
    cv_run_observation observation = {0};
    if (!observe(campaign, stage, &observation, error))
        return false;
    pthread_mutex_lock(&campaign->lock);
    const bool kept = cv_reserve(&trial->returns, (size_t)trial->returns.count + calls);
    for (uint32_t i = 0; kept && i < calls; i++)
        trial->returns.at[trial->returns.count++] = observation.sightings[i].returned;
    pthread_mutex_unlock(&campaign->lock);
    return kept || cv_out_of_memory(error);
}

bool cv_visit_time(cv_campaign *campaign, cv_run_trial *trial, cv_run_setup *stage,
                   cv_error *error) {
    cv_time makespan;
    if (!warm_up(campaign, trial, stage, &makespan, error))
        return false;
    const uint32_t runs = count_runs(campaign, makespan);
    for (uint32_t i = 0; i < runs; i++)
        if (!time_once(campaign, trial, stage, error))
            return false;
    for (uint32_t i = 0; i < (runs == MOST_RUNS ? MOST_OBSERVED : 1); i++)
        if (!time_calls(campaign, trial, stage, error))
            return false;
    return true;
}

bool cv_visit_profile(cv_campaign *campaign, cv_run_trial *trial, cv_run_setup *stage,
                      cv_error *error) {
    cv_time makespan;
    return warm_up(campaign, trial, stage, &makespan, error) &&
           cv_cuda_ok(cudaProfilerStart(), "cudaProfilerStart", error) &&
           time_once(campaign, trial, stage, error) &&
           cv_cuda_ok(cudaProfilerStop(), "cudaProfilerStop", error);
}

/* The GPU takes no part in a host copy or an empty one. It ended when its call returned, and
 * began once its thread and its stream had finished what came before. */
static bool time_hostside_copies(const cv_schedule *schedule, cv_sighting *sightings) {
    cv_time *streams = calloc(schedule->streams.count + schedule->threads.count, sizeof *streams);
    if (!streams)
        return false;
    cv_time *threads = streams + schedule->streams.count;
    for (uint32_t i = 0; i < schedule->calls.count; i++) {
        const cv_call *call = &schedule->calls.at[i];
        cv_sighting *sighting = &sightings[i];
        const bool is_copy = cv_is_operation(call) && call->kind != CV_KERNEL;
        if (is_copy && sighting->correlation && !sighting->timed &&
            (call->kind == CV_H2H || !call->bytes)) {
            sighting->start = CV_MAX(threads[call->thread], streams[call->stream]);
            sighting->end = CV_MAX(sighting->start, sighting->returned);
            sighting->timed = true;
        }
        if (sighting->timed)
            streams[call->stream] = sighting->end;
        threads[call->thread] = CV_MAX(threads[call->thread], sighting->returned);
    }
    free(streams);
    return true;
}

static bool keep_timeline(cv_run_trial *trial, const cv_run_observation *observation) {
    const cv_calls *calls = &trial->schedule->calls;
    cv_time first = CV_NEVER;
    trial->traced_makespan = observation->makespan;
    for (uint32_t i = 0; i < calls->count; i++) {
        if (!cv_is_operation(&calls->at[i]))
            continue;
        if (!observation->sightings[i].timed)
            return true;
        first = CV_MIN(first, observation->sightings[i].start);
    }
    for (uint32_t i = 0; i < calls->count; i++) {
        const cv_sighting *seen = &observation->sightings[i];
        if (cv_is_operation(&calls->at[i]) &&
            !cv_push(&trial->ops, (cv_measured_op){calls->at[i].line, seen->channel,
                                                   seen->start - first, seen->end - first}))
            return false;
    }
    trial->has_ops = true;
    return true;
}

static int compare_makespans(const void *a, const void *b) {
    const cv_run_observation *left = a, *right = b;
    return CV_COMPARE(left->makespan, right->makespan);
}

/* The first run is dropped: it meets a cold stage, and the stall after the last collection. */
static bool trace_runs(cv_campaign *campaign, cv_run_trial *trial, cv_run_setup *stage,
                       cudaEvent_t *brackets, cv_error *error) {
    const bool is_short = trial->samples.count == MOST_RUNS * campaign->options.rounds;
    const uint32_t runs = is_short ? MOST_TRACED : FEWEST_RUNS;
    cv_run_observation observations[1 + MOST_TRACED];
    for (uint32_t i = 0; i <= runs; i++) {
        observations[i] = (cv_run_observation){.brackets = brackets};
        if (!observe(campaign, stage, &observations[i], error) ||
            !cv_brackets_read(trial->schedule, &observations[i], error))
            return false;
    }
    qsort(observations + 1, runs, sizeof *observations, compare_makespans);
    cv_run_observation *median = &observations[1 + runs / 2];
    if (campaign->uses_cupti)
        cv_cupti_collect(trial->schedule, median);
    pthread_mutex_lock(&campaign->lock);
    trial->tracer = campaign->uses_cupti ? "cupti" : "events";
    const bool kept =
        time_hostside_copies(trial->schedule, median->sightings) && keep_timeline(trial, median);
    pthread_mutex_unlock(&campaign->lock);
    return kept || cv_out_of_memory(error);
}

bool cv_visit_trace(cv_campaign *campaign, cv_run_trial *trial, cv_run_setup *stage,
                    cv_error *error) {
    cudaEvent_t *brackets = NULL;
    const bool traced = (campaign->uses_cupti || cv_brackets_make(stage, &brackets, error)) &&
                        trace_runs(campaign, trial, stage, brackets, error);
    cv_brackets_destroy(trial->schedule, brackets);
    return traced;
}
