#include "validate/run/campaign.h"
#include "validate/run/tracer.h"

#include <stdlib.h>

#define REFERENCE_INTERVAL (2 * CV_SECOND)

typedef bool (*visitor)(cv_campaign *campaign, cv_run_trial *trial, cv_run_setup *stage,
                        cv_error *error);

typedef struct {
    cv_campaign *campaign;
    int64_t reference_ns;
    uint32_t *order; /* in which the trials are visited */
    unsigned seed;
} tour;

static bool time_reference(tour *self, cv_error *error) {
    cv_campaign *campaign = self->campaign;
    cv_time time;
    if (!cv_rig_time_reference(&campaign->rig, &time, error))
        return false;
    self->reference_ns = cv_clock_ns();
    pthread_mutex_lock(&campaign->lock);
    const bool kept = cv_push(&campaign->rig.references, time);
    pthread_mutex_unlock(&campaign->lock);
    return kept || cv_out_of_memory(error);
}

/* What only this schedule cannot do costs it its result; a failed machine ends the campaign. */
static bool visit(cv_campaign *campaign, cv_run_trial *trial, visitor action, cv_error *error) {
    cv_run_setup stage;
    atomic_store(&campaign->current, trial);
    const bool visited = cv_run_setup_open(&stage, &campaign->rig, trial, error) &&
                         action(campaign, trial, &stage, error);
    cv_run_setup_close(&stage);
    if (visited)
        return true;
    pthread_mutex_lock(&campaign->lock);
    if (action != cv_visit_trace) /* its makespans stand without a timeline */
        snprintf(trial->skipped, sizeof trial->skipped, "%.300s", error->message);
    pthread_mutex_unlock(&campaign->lock);
    snprintf(error->file, sizeof error->file, "%s", trial->path);
    return error->status == CV_BAD_INPUT;
}

void cv_campaign_show_progress(const cv_campaign *campaign) {
    if (campaign->options.shows_progress)
        fprintf(stderr, "progress %llu %llu\n", (unsigned long long)campaign->visits_done,
                (unsigned long long)campaign->visits);
}

typedef enum { WITHOUT_GRAPHS = 1, WITH_GRAPHS = 2, ALL = 3 } selection;

static bool visit_all(tour *self, visitor action, selection wanted, cv_error *error) {
    cv_campaign *campaign = self->campaign;
    for (uint32_t i = 0; i < campaign->batch.trials.count; i++) {
        cv_run_trial *trial = &campaign->batch.trials.at[self->order[i]];
        const bool has_graphs = trial->schedule && trial->schedule->graphs.count;
        if (!(wanted & (has_graphs ? WITH_GRAPHS : WITHOUT_GRAPHS)))
            continue;
        if (action == cv_visit_time && cv_since(self->reference_ns) > REFERENCE_INTERVAL &&
            !time_reference(self, error))
            return false;
        if (!trial->skipped[0] && !visit(campaign, trial, action, error))
            return false;
        campaign->visits_done++;
        cv_campaign_show_progress(campaign);
    }
    return true;
}

/* Neighbours in the list are alike. In a fixed order, one slow second on the host would hit all
 * that tell a value, and each would always inherit the same state of the driver. */
static void shuffle(tour *self) {
    for (uint32_t left = self->campaign->batch.trials.count; left > 1; left--) {
        const uint32_t drawn = (uint32_t)rand_r(&self->seed) % left, held = self->order[drawn];
        self->order[drawn] = self->order[left - 1];
        self->order[left - 1] = held;
    }
}

/* Rounds that would overrun the budget are left out, keeping back a round's time for tracing. */
static bool time_rounds(tour *self, cv_error *error) {
    cv_campaign *campaign = self->campaign;
    const cv_campaign_options *options = &campaign->options;
    const int64_t start_ns = cv_clock_ns();
    for (uint32_t done = 1; done <= options->rounds; done++) {
        if (!visit_all(self, cv_visit_time, ALL, error))
            return false;
        shuffle(self);
        const double round_seconds = (double)(cv_clock_ns() - start_ns) / 1e9 / done;
        if (options->budget_seconds > 0 &&
            round_seconds * (done + 1 + options->traces) > options->budget_seconds)
            break;
    }
    campaign->visits_done = (uint64_t)campaign->batch.trials.count * options->rounds;
    cv_campaign_show_progress(campaign);
    return true;
}

static void choose_tracer(cv_campaign *campaign) {
    cv_error why;
    if (campaign->options.uses_events)
        return;
    campaign->uses_cupti = cv_cupti_start(&why);
    if (!campaign->uses_cupti)
        fprintf(stderr, "ceval-run: %s, so CUDA events time the operations\n", why.message);
}

/* A graph that ran well untraced can fail under CUPTI, after which CUDA does no more in this
 * process. So graphs go last, and such a failure costs only their timelines. */
static bool trace_all(tour *self, cv_error *error) {
    choose_tracer(self->campaign);
    if (!visit_all(self, cv_visit_trace, WITHOUT_GRAPHS, error))
        return false;
    if (visit_all(self, cv_visit_trace, WITH_GRAPHS, error))
        return true;
    if (!self->campaign->uses_cupti)
        return false;
    fprintf(stderr,
            "ceval-run: warning: tracing the graphs of %s failed (%s). Every makespan "
            "stands, but the schedules with graphs from there on have no timeline\n",
            error->file, error->message);
    return true;
}

static bool admit_trials(cv_campaign *campaign, cv_error *error) {
    bool admitted = true;
    pthread_mutex_lock(&campaign->lock);
    for (uint32_t i = 0; admitted && i < campaign->batch.trials.count; i++)
        admitted = cv_rig_admit(&campaign->rig, &campaign->batch.trials.at[i], error);
    pthread_mutex_unlock(&campaign->lock);
    return admitted;
}

bool cv_campaign_measure(cv_campaign *campaign, cv_error *error) {
    const cv_campaign_options *options = &campaign->options;
    const uint64_t trials = campaign->batch.trials.count;
    const uint64_t passes = options->profiles ? 1 : options->rounds + options->traces;
    tour self = {.campaign = campaign,
                 .order = cv_arena_alloc(&campaign->batch.arena, (trials + 1) * sizeof(uint32_t))};
    if (!self.order)
        return cv_out_of_memory(error);
    for (uint32_t i = 0; i < trials; i++)
        self.order[i] = i;
    campaign->visits = trials * passes;
    cv_campaign_show_progress(campaign);
    if (!admit_trials(campaign, error) || !cv_rig_allocate(&campaign->rig, error) ||
        !time_reference(&self, error))
        return false;
    if (options->profiles || !trials)
        return visit_all(&self, cv_visit_profile, ALL, error);
    if (!time_rounds(&self, error) || !time_reference(&self, error))
        return false;
    return !options->traces || trace_all(&self, error);
}

bool cv_campaign_write(cv_campaign *campaign, cv_error *error) {
    cv_json json = {.out = campaign->output.stream};
    cv_rig_write(&campaign->rig, &json);
    for (uint32_t i = 0; i < campaign->batch.trials.count; i++)
        if (!cv_trial_write(&campaign->batch.trials.at[i], &json))
            return cv_out_of_memory(error);
    return cv_output_commit(&campaign->output, error);
}
