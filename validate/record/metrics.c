#include "validate/record/metrics.h"

#include "model/base/units.h"

#include <string.h>

enum { SECTOR_BYTES = 32 };

#define NEEDED(counter, name, scale) \
    { name ".sum", scale, CV_COUNTED_##counter, true }
#define BUSY(counter, name, is_needed) \
    { name ".avg.pct_of_peak_sustained_active", 0.01, CV_COUNTED_##counter, is_needed }
#define TENSOR(counter, types) \
    { "sm__ops_path_tensor_src_" types ".sum", 1, CV_COUNTED_##counter, false }

/* A figure is the sum of its rows. Chips divide their tensor operations differently, and each has
 * only one of those divisions. */
static const struct {
    const char *name;
    double scale;
    cv_kernel_counter counter;
    bool is_needed;
} rows[] = {
    NEEDED(TIME, "gpu__time_duration", 1),
    NEEDED(MEMORY_BYTES, "dram__bytes", 1),
    NEEDED(CACHE_BYTES, "lts__t_sectors_srcunit_tex", SECTOR_BYTES),
    NEEDED(WARP_CYCLES, "smsp__warps_active", 1),
    NEEDED(WAITING_CYCLES, "smsp__warps_issue_stalled_long_scoreboard", 1),
    BUSY(ISSUE_BUSY, "sm__issue_active", true),
    BUSY(TENSOR_BUSY, "sm__pipe_tensor_cycles_active", false),
    BUSY(FP32_BUSY, "sm__pipe_fma_cycles_active", false),
    BUSY(FP64_BUSY, "sm__pipe_fp64_cycles_active", false),
    BUSY(INTEGER_BUSY, "sm__pipe_alu_cycles_active", false),
    BUSY(SPECIAL_BUSY, "sm__inst_executed_pipe_xu", false),
    TENSOR(FP64_OPS, "fp64"),
    TENSOR(TF32_OPS, "tf32_dst_fp32"),
    TENSOR(FP16_OPS, "bf16_dst_fp32"),
    TENSOR(FP16_OPS, "fp16"),
    TENSOR(FP16_OPS, "fp16_dst_fp16"),
    TENSOR(FP16_OPS, "fp16_dst_fp32"),
    TENSOR(FP16_OPS, "fp16_bf16_tf32_dst_fp32"),
    TENSOR(FP8_OPS, "int8"),
    TENSOR(FP8_OPS, "fp8"),
    TENSOR(FP8_OPS, "fp8_dst_fp16"),
    TENSOR(FP8_OPS, "fp8_dst_fp32"),
    TENSOR(FP8_OPS, "fp4_fp6_fp8_dst_fp16"),
    TENSOR(FP8_OPS, "fp4_fp6_fp8_dst_fp32"),
};
_Static_assert(CV_LENGTH(rows) <= CV_MOST_METRICS, "a chip may offer every row");

static bool is_offered(const char *name, const char *const *offered, size_t count) {
    const size_t length = strcspn(name, ".");
    for (size_t i = 0; i < count; i++)
        if (strncmp(offered[i], name, length) == 0 && !offered[i][length])
            return true;
    return false;
}

bool cv_metrics_choose(const char *const *offered, size_t count, cv_metrics *chosen,
                       cv_error *error) {
    chosen->count = 0;
    for (size_t i = 0; i < CV_LENGTH(rows); i++) {
        if (is_offered(rows[i].name, offered, count)) {
            chosen->rows[chosen->count] = (uint8_t)i;
            chosen->names[chosen->count++] = rows[i].name;
        } else if (rows[i].is_needed) {
            return cv_fail(error, CV_MACHINE_FAILED, "this GPU has no %s", rows[i].name);
        }
    }
    return true;
}

bool cv_metrics_gather(const cv_metrics *chosen, const double *values, cv_counters *counted,
                       cv_error *error) {
    *counted = (cv_counters){0};
    for (size_t i = 0; i < chosen->count; i++) {
        if (!isfinite(values[i]))
            return cv_fail(error, CV_MACHINE_FAILED, "%s is no number", chosen->names[i]);
        counted->of[rows[chosen->rows[i]].counter] += values[i] * rows[chosen->rows[i]].scale;
    }
    return true;
}
