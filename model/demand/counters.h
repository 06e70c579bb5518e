/* What the GPU's hardware counted of one kernel while it ran alone, and the demand that follows.
 * The recorder writes these figures, under these keys, whatever a chip calls its counters. */
#ifndef CEVAL_MODEL_DEMAND_COUNTERS_H
#define CEVAL_MODEL_DEMAND_COUNTERS_H

#include "model/demand/estimate.h"

/* A "_busy" is the share of a unit's peak, over the cycles in which its multiprocessor had blocks.
 * An "_ops" is the operations on tensor cores. */
#define CV_COUNTERS(X) \
    X(TIME, "time_ns") \
    X(MEMORY_BYTES, "memory_bytes") \
    X(CACHE_BYTES, "cache_bytes") /* between the multiprocessors and the cache, hit or miss */ \
    X(WARP_CYCLES, "warp_cycles") \
    X(WAITING_CYCLES, "waiting_cycles") /* those of them spent waiting for a load */ \
    X(ISSUE_BUSY, "issue_busy") \
    X(FP32_BUSY, "fp32_busy") \
    X(FP64_BUSY, "fp64_busy") \
    X(TENSOR_BUSY, "tensor_busy") \
    X(INTEGER_BUSY, "integer_busy") /* integers and logic */ \
    X(SPECIAL_BUSY, "special_busy") /* roots, exponentials and conversions */ \
    X(FP64_OPS, "fp64_ops") \
    X(TF32_OPS, "tf32_ops") \
    X(FP16_OPS, "fp16_ops") \
    X(FP8_OPS, "fp8_ops")

typedef enum {
#define CV_DECLARE(name, key) CV_COUNTED_##name,
    CV_COUNTERS(CV_DECLARE)
#undef CV_DECLARE
        CV_COUNTER_COUNT
} cv_kernel_counter;

/* None is negative. */
typedef struct {
    double of[CV_COUNTER_COUNT];
} cv_counters;

const char *cv_counter_key(cv_kernel_counter counter);

/* A launch has the same name, a uint64_t other than 0, in the timed run and the counted one. This
 * orders anything that begins with one, for qsort and bsearch. */
int cv_compare_launches(const void *left, const void *right);

/* Why a recording that asked for counters lacks some. */
typedef enum {
    CV_REFUSAL_NONE,
    CV_REFUSAL_PERMISSION,
    CV_REFUSAL_BUSY,
    CV_REFUSAL_OLD_CUPTI,
    CV_REFUSAL_EMPTY,       /* CUPTI reported no error, and no usable counts */
    CV_REFUSAL_FAILED,      /* CUPTI did, for any other reason */
    CV_REFUSAL_INTERRUPTED, /* the counted run ended otherwise than the timed one, or never began */
    CV_REFUSAL_COUNT
} cv_refusal;

const char *cv_refusal_key(cv_refusal refusal);

/* Counters come from another run than a launch's `time`. False if the two times are too far apart
 * for the same work. `had_company`: other work ran beside the timed launch. */
bool cv_counters_fit(const cv_counters *counted, double time, bool had_company);

/* `gpu` is the settings of the GPU that it ran on. */
cv_demand cv_counted_demand(const double *gpu, const cv_timed_launch *launch,
                            const cv_counters *counted);

#endif
