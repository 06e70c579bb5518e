#include "sim/simulate.h"

#include "model/base/parallel.h"
#include "sim/periods.h"
#include "sim/repetition.h"

#include <stdlib.h>

/* Below the first, starting threads costs more than it saves. Up to the second, the timelines of
 * all orders are kept until one is chosen; beyond it, that one is simulated again. */
enum { FEWEST_CALLS_IN_PARALLEL = 1000, MOST_CALLS_KEPT = 100000 };
/* A sample speaks for the whole only if the orders differ by less than this share. */
static const double widest_sampled_spread = 0.03;

/* One schedule in each order of the copy channels. */
typedef struct {
    cv_run_request request;
    cv_timeline *kept[CV_CHANNEL_ORDERS];
    cv_time makespans[CV_CHANNEL_ORDERS];
    bool known[CV_CHANNEL_ORDERS];
} order_survey;

/* In a warmed-up process, a pageable buffer was last used one makespan ago. Leaves that time in the
 * request, for runs in other orders. */
static cv_timeline *run_warmed_up(cv_run_request *request, bool *order_matters, cv_error *error) {
    cv_reliance relied_on;
    cv_timeline *timeline = cv_run_skipping_periods(request, &relied_on, error);
    if (timeline && relied_on.reuse_time) {
        request->premises.reuse_time = timeline->makespan;
        cv_timeline_free(timeline);
        timeline = cv_run_skipping_periods(request, &relied_on, error);
    }
    *order_matters = relied_on.channel_order;
    return timeline;
}

static cv_timeline *run_in_order(cv_run_request request, uint32_t order, cv_error *error) {
    request.premises.channel_order = order;
    return cv_run_skipping_periods(&request, NULL, error);
}

static bool survey_order(void *context, uint32_t order, cv_error *error) {
    order_survey *survey = context;
    if (survey->known[order])
        return true;
    cv_timeline *timeline = run_in_order(survey->request, order, error);
    if (!timeline)
        return false;
    survey->makespans[order] = timeline->makespan;
    if (timeline->count <= MOST_CALLS_KEPT)
        survey->kept[order] = timeline;
    else
        cv_timeline_free(timeline);
    return true;
}

static bool survey_orders(order_survey *survey, cv_error *error) {
    if (survey->request.schedule->calls.count >= FEWEST_CALLS_IN_PARALLEL)
        return cv_parallel_for(CV_CHANNEL_ORDERS, survey_order, survey, error);
    bool done = true;
    for (uint32_t order = 0; done && order < CV_CHANNEL_ORDERS; order++)
        done = survey_order(survey, order, error);
    return done;
}

static void free_survey(order_survey *survey) {
    for (uint32_t order = 0; order < CV_CHANNEL_ORDERS; order++)
        cv_timeline_free(survey->kept[order]);
}

/* On hardware the plain order is no commoner than any other, and five have a median where six have
 * none. The plain one is the easiest to read, so it is reported if it comes to much the same. */
static uint32_t typical_order(const cv_time *makespans) {
    enum { OTHERS = CV_CHANNEL_ORDERS - 1 };
    cv_time others[OTHERS];
    for (uint32_t i = 0; i < OTHERS; i++)
        others[i] = makespans[i + 1];
    cv_sort_times(others, OTHERS);
    const cv_time median = others[OTHERS / 2];
    uint32_t order = 0;
    while (order < OTHERS && llabs(makespans[order] - median) > median / 200)
        order++;
    return order;
}

/* `makespans` is NULL if the order makes no difference. */
static cv_timeline *with_orders(cv_timeline *timeline, const cv_time *makespans) {
    for (uint32_t order = 0; timeline && order < CV_CHANNEL_ORDERS; order++) {
        const cv_time makespan = makespans ? makespans[order] : timeline->makespan;
        timeline->by_order[order] = makespan;
        timeline->luckier = CV_MAX(timeline->luckier, timeline->makespan - makespan);
        timeline->unluckier = CV_MAX(timeline->unluckier, makespan - timeline->makespan);
    }
    return timeline;
}

/* Takes over `first`, which is the timeline in the request's own order. */
static cv_timeline *typical_of_all_orders(const cv_run_request *request, cv_timeline *first,
                                          cv_error *error) {
    order_survey survey = {.request = *request};
    survey.kept[first->channel_order] = first;
    survey.makespans[first->channel_order] = first->makespan;
    survey.known[first->channel_order] = true;
    if (!survey_orders(&survey, error)) {
        free_survey(&survey);
        return NULL;
    }
    const uint32_t order = typical_order(survey.makespans);
    cv_timeline *typical = survey.kept[order];
    survey.kept[order] = NULL;
    free_survey(&survey);
    return with_orders(typical ? typical : run_in_order(*request, order, error), survey.makespans);
}

/* False if the opening cannot run by itself, as when it awaits a signal that comes later. */
static bool survey_opening(const cv_run_request *request, cv_opening opening, cv_time *makespans) {
    cv_schedule shortened = *request->schedule;
    shortened.calls.count = opening.calls;
    order_survey survey = {.request = *request};
    survey.request.schedule = &shortened;
    cv_error unused;
    const bool done = survey_orders(&survey, &unused);
    for (uint32_t order = 0; order < CV_CHANNEL_ORDERS; order++)
        makespans[order] = survey.makespans[order];
    free_survey(&survey);
    return done;
}

/* Turns the opening's makespans into the whole's. False if they differ too much for that. */
static bool extrapolate(const cv_timeline *whole, cv_opening opening, cv_time *makespans) {
    const cv_time own = makespans[whole->channel_order];
    for (uint32_t order = 0; order < CV_CHANNEL_ORDERS; order++) {
        const double difference = (double)(makespans[order] - own) * opening.repeats;
        if (fabs(difference) > widest_sampled_spread * (double)whole->makespan)
            return false;
        makespans[order] = whole->makespan + (cv_time)difference;
    }
    return true;
}

static bool has_varying_order(const cv_machine *machine) {
    for (uint32_t i = 0; i < machine->parts.count; i++)
        if (machine->parts.at[i].value[CV_SET_CHANNEL_ORDER_VARIES] != 0)
            return true;
    return false;
}

/* A long schedule that only repeats its opening runs once, in the order that is typical there. */
cv_timeline *cv_simulate(const cv_schedule *schedule, const cv_machine *machine,
                         const cv_sim_options *options, cv_error *error) {
    cv_run_request request = {schedule, machine,
                              .options = options ? *options : (cv_sim_options){0}};
    const bool one_order =
        request.options.one_order || request.options.draw || !has_varying_order(machine);
    const cv_opening opening = one_order ? (cv_opening){0} : cv_repeated_opening(schedule);
    cv_time makespans[CV_CHANNEL_ORDERS];
    const bool sampled = opening.calls && survey_opening(&request, opening, makespans);
    request.premises.channel_order =
        sampled ? typical_order(makespans) : request.options.channel_order % CV_CHANNEL_ORDERS;
    bool order_matters;
    cv_timeline *timeline = run_warmed_up(&request, &order_matters, error);
    if (!timeline || one_order || !order_matters)
        return with_orders(timeline, NULL);
    if (sampled && extrapolate(timeline, opening, makespans))
        return with_orders(timeline, makespans);
    return typical_of_all_orders(&request, timeline, error);
}

bool cv_simulate_makespan(const cv_schedule *schedule, const cv_machine *machine, cv_time *makespan,
                          cv_error *error) {
    cv_timeline *timeline = cv_simulate(schedule, machine, NULL, error);
    if (!timeline)
        return false;
    *makespan = timeline->makespan;
    cv_timeline_free(timeline);
    return true;
}

cv_machine *cv_machine_for(const cv_schedule *schedule, const cv_machine *machine,
                           cv_error *error) {
    cv_machine *changed = cv_machine_clone(machine);
    bool applied = changed || cv_out_of_memory(error);
    for (uint32_t i = 0; applied && i < schedule->overrides.count; i++) {
        const cv_override *set = &schedule->overrides.at[i];
        cv_error cause;
        applied = cv_machine_override(changed, set->key, set->value, &cause) ||
                  cv_fail_on_line(error, schedule, set->line, "%s", cause.message);
    }
    if (applied)
        return changed;
    cv_machine_free(changed);
    return NULL;
}
