/* Joins the counters of a recording's second run to the kernels of its first. */
#include "sim/import/builder.h"

#include <stdlib.h>

/* Marks the work that ran beside other work, on any GPU. NULL without memory. */
static bool *find_company(const cv_builder *builder) {
    bool *had_company = calloc((size_t)builder->activities.count + 1, sizeof *had_company);
    uint32_t latest = CV_NONE; /* to end, of those that have started */
    for (uint32_t i = 0; had_company && i < builder->by_start.count; i++) {
        const uint32_t next = builder->by_start.at[i];
        if (builder->activities.at[next].start + CV_STAMP_ERROR < cv_end_of(builder, latest))
            had_company[latest] = had_company[next] = true;
        latest = cv_later(builder, latest, next);
    }
    return had_company;
}

static double mismatch(const cv_counters *counted, const cv_activity *activity) {
    return fabs(counted->of[CV_COUNTED_TIME] * CV_NS - (double)activity->alone);
}

static uint64_t launch_of(const cv_activity *activity) {
    return activity->call ? activity->call->launch : 0;
}

/* Processes that run the same code give their launches the same names. */
static const cv_counters *counters_of(const cv_trace *trace, const cv_activity *activity) {
    const uint64_t launch = launch_of(activity);
    if (!launch || !trace->counters.count)
        return NULL;
    const cv_trace_counters *const first = trace->counters.at;
    const cv_trace_counters *row =
        bsearch(&launch, first, trace->counters.count, sizeof *row, cv_compare_launches);
    if (!row)
        return NULL;
    while (row > first && row[-1].launch == launch)
        row--;
    const cv_counters *nearest = &row->counted;
    for (; row < first + trace->counters.count && row->launch == launch; row++)
        if (mismatch(&row->counted, activity) < mismatch(nearest, activity))
            nearest = &row->counted;
    return nearest;
}

/* Counting is slow, so of a loop's steps only the first is counted. This gives the launch there
 * that kernels[index] repeats, or else that kernel itself. */
static const cv_activity *original_of(const cv_builder *builder, const cv_activity_list *kernels,
                                      uint32_t index) {
    const uint32_t steps = builder->import->chosen.count;
    const cv_activity *self = &builder->activities.at[kernels->at[index]];
    if (!steps || kernels->count % steps)
        return self;
    const cv_activity *first =
        &builder->activities.at[kernels->at[index % (kernels->count / steps)]];
    const bool is_alike = first->work->name == self->work->name &&
                          first->work->blocks == self->work->blocks &&
                          first->work->threads == self->work->threads;
    return is_alike ? first : self;
}

static bool join(const cv_builder *builder, cv_activity *activity, const cv_activity *original,
                 bool had_company) {
    cv_counting *counting = &builder->import->counting;
    const cv_counters *counted = counters_of(builder->trace, activity);
    if (!counted && !(counted = counters_of(builder->trace, original))) {
        counting->missing++;
        return activity != original || !launch_of(activity) ||
               cv_push(&builder->import->uncounted, launch_of(activity));
    }
    if (cv_counters_fit(counted, (double)activity->alone, had_company)) {
        activity->counted = counted;
        counting->counted++;
    } else {
        counting->unlike++;
    }
    return true;
}

static bool list_countable(const cv_builder *builder, cv_activity_list *kernels) {
    for (uint32_t i = 0; i < builder->activities.count; i++) {
        const cv_activity *activity = &builder->activities.at[i];
        if (!cv_does_own_work(activity))
            continue;
        if (cv_is_node(activity))
            builder->import->counting.nodes++;
        else if (!cv_push(kernels, i))
            return false;
    }
    return true;
}

bool cv_build_counters(cv_builder *builder) {
    const cv_trace *trace = builder->trace;
    if (!trace->asked_for_counters)
        return true;
    cv_counting *counting = &builder->import->counting;
    counting->refusal = trace->refusal;
    snprintf(counting->detail, sizeof counting->detail, "%s",
             trace->refusal ? trace->refusal_detail : "");
    cv_activity_list kernels = {0};
    bool *had_company = find_company(builder);
    bool joined = had_company && list_countable(builder, &kernels);
    for (uint32_t i = 0; joined && i < kernels.count; i++)
        joined = join(builder, &builder->activities.at[kernels.at[i]],
                      original_of(builder, &kernels, i), had_company[kernels.at[i]]);
    free(kernels.at);
    free(had_company);
    return joined || cv_out_of_memory(builder->error);
}
