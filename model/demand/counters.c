#include "model/demand/counters.h"

#include "model/base/units.h"

const char *cv_counter_key(cv_kernel_counter counter) {
#define KEY(name, key) key,
    static const char *const keys[] = {CV_COUNTERS(KEY)};
    return keys[counter];
}

int cv_compare_launches(const void *left, const void *right) {
    return CV_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

const char *cv_refusal_key(cv_refusal refusal) {
    static const char *const keys[CV_REFUSAL_COUNT] = {
        "", "permission", "busy", "old_cupti", "empty", "failed", "interrupted"};
    return keys[refusal];
}

bool cv_counters_fit(const cv_counters *counted, double time, bool had_company) {
    /* Clocks differ between runs, and a counted kernel starts with a cold cache. */
    static const double factor = 1.5, slack = 10 * CV_US;
    const double alone = counted->of[CV_COUNTED_TIME] * CV_NS;
    return alone <= factor * time + slack && (had_company || time <= factor * alone + slack);
}

static cv_math tensor_math(const double *of) {
    static const struct {
        cv_kernel_counter operations;
        cv_math math;
    } types[] = {{CV_COUNTED_FP16_OPS, CV_MATH_FP16},
                 {CV_COUNTED_TF32_OPS, CV_MATH_TF32},
                 {CV_COUNTED_FP8_OPS, CV_MATH_FP8},
                 {CV_COUNTED_FP64_OPS, CV_MATH_FP64}};
    size_t most = 0;
    for (size_t i = 1; i < CV_LENGTH(types); i++)
        most = of[types[i].operations] > of[types[most].operations] ? i : most;
    return of[types[most].operations] > 0 ? types[most].math : CV_MATH_MIXED;
}

static double busiest_share(const double *of) {
    static const cv_kernel_counter units[] = {CV_COUNTED_ISSUE_BUSY,   CV_COUNTED_FP32_BUSY,
                                              CV_COUNTED_FP64_BUSY,    CV_COUNTED_TENSOR_BUSY,
                                              CV_COUNTED_INTEGER_BUSY, CV_COUNTED_SPECIAL_BUSY};
    double most = 0;
    for (size_t i = 0; i < CV_LENGTH(units); i++)
        most = fmax(most, of[units[i]]);
    return most;
}

static cv_math busiest_math(const double *of) {
    /* FP32 units can take an instruction every cycle, so they are never busier than issue is. */
    static const double mostly = 0.75;
    const double busiest = busiest_share(of);
    if (busiest == 0)
        return CV_MATH_MIXED;
    if (of[CV_COUNTED_TENSOR_BUSY] == busiest)
        return tensor_math(of);
    if (of[CV_COUNTED_FP64_BUSY] == busiest)
        return CV_MATH_FP64;
    return of[CV_COUNTED_FP32_BUSY] >= mostly * busiest ? CV_MATH_FP32 : CV_MATH_MIXED;
}

cv_demand cv_counted_demand(const double *gpu, const cv_timed_launch *launch,
                            const cv_counters *counted) {
    const double *of = counted->of;
    /* Counting cools the cache. What memory cannot have moved in the time, the cache served. */
    const double traffic =
        fmin(of[CV_COUNTED_MEMORY_BYTES], launch->time * gpu[CV_SET_MEMORY_BANDWIDTH]);
    /* A warp's wait costs time only while no other warp keeps the multiprocessor busy. */
    const double busy = fmin(1, busiest_share(of)),
                 waiting = of[CV_COUNTED_WAITING_CYCLES] / fmax(1, of[CV_COUNTED_WARP_CYCLES]);
    return (cv_demand){.traffic = cv_in_round_bytes(traffic),
                       .cached = cv_in_round_bytes(fmax(0, of[CV_COUNTED_CACHE_BYTES] - traffic)),
                       .compute = cv_in_hundredths(busy),
                       .latency = cv_in_hundredths((1 - busy) * waiting),
                       .math = (uint8_t)busiest_math(of)};
}
