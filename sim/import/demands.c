/* Gives each kernel its demand. An operator may launch several kernels, which share its work. */
#include "sim/import/builder.h"

#include "model/demand/estimate.h"

#include <stdlib.h>

typedef struct {
    const cv_frame *operator_frame; /* or NULL */
    cv_activity *activity;
    cv_timed_launch launch;
} kernel;

static int compare_operators(const void *a, const void *b) {
    const kernel *left = a, *right = b;
    return left->operator_frame == right->operator_frame
               ? CV_COMPARE(left->activity, right->activity)
               : CV_COMPARE((uintptr_t)left->operator_frame, (uintptr_t)right->operator_frame);
}

static kernel kernel_of(const cv_builder *builder, cv_activity *activity) {
    cv_detail shape = {0};
    const double capacity = cv_kernel_capacity(builder, activity, &shape);
    const bool has_operator = activity->call && !cv_is_node(activity);
    return (kernel){has_operator ? cv_frame_find(activity->call->frame, CV_FRAME_OPERATOR) : NULL,
                    activity,
                    {shape.blocks ? shape.blocks : (uint32_t)capacity,
                     {shape.threads, shape.registers, shape.shared_bytes},
                     (double)activity->alone}};
}

static void give_demand(const cv_builder *builder, const kernel *self, cv_work work) {
    const double *gpu = cv_builder_gpu(builder);
    cv_activity *activity = self->activity;
    activity->demand = activity->counted ? cv_counted_demand(gpu, &self->launch, activity->counted)
                                         : cv_estimate_demand(gpu, &self->launch, &work);
    activity->flags |= (work.is_guess && !activity->counted ? CV_GUESSED : 0) |
                       (cv_looks_persistent(gpu, &self->launch) ? CV_PERSISTENT : 0);
}

/* The kernels that look like products share one by their times, or else the longest does it all.
 * The others only convert or reduce, by an amount that the operator does not tell. */
static void share_product(const cv_builder *builder, const kernel *first, const kernel *end,
                          cv_work work) {
    const kernel *longest = first;
    double time = 0;
    for (const kernel *each = first; each < end; each++) {
        time += cv_looks_like_product(each->launch.block) ? each->launch.time : 0;
        longest = each->launch.time > longest->launch.time ? each : longest;
    }
    for (const kernel *each = first; each < end; each++) {
        const double share = time == 0                                   ? each == longest
                             : cv_looks_like_product(each->launch.block) ? each->launch.time / time
                                                                         : 0;
        give_demand(builder, each,
                    (cv_work){share * work.bytes, share * work.weights, share * work.flops,
                              work.math, work.is_guess});
    }
}

static void share_work(const cv_builder *builder, const kernel *first, const kernel *end,
                       cv_work work) {
    if (work.flops > 0) {
        share_product(builder, first, end, work);
        return;
    }
    /* Each may be a pass over the data, as in a sort. */
    work.is_guess |= end - first > 1;
    for (const kernel *each = first; each < end; each++)
        give_demand(builder, each, work);
}

bool cv_build_demands(cv_builder *builder) {
    CV_ARRAY(kernel) kernels = {0};
    if (!cv_reserve(&kernels, (size_t)builder->activities.count + 1))
        return cv_out_of_memory(builder->error);
    for (uint32_t i = 0; i < builder->activities.count; i++)
        if (cv_does_own_work(&builder->activities.at[i]))
            kernels.at[kernels.count++] = kernel_of(builder, &builder->activities.at[i]);
    qsort(kernels.at, kernels.count, sizeof *kernels.at, compare_operators);
    cv_operator_memo memo = {0};
    for (uint32_t first = 0, end = 0; first < kernels.count; first = end) {
        while (end < kernels.count &&
               kernels.at[end].operator_frame == kernels.at[first].operator_frame)
            end++;
        share_work(builder, &kernels.at[first], &kernels.at[end],
                   cv_operator_work(kernels.at[first].operator_frame, &memo));
    }
    free(kernels.at);
    return true;
}
