/* CUPTI's range profiler, on a chip whose metrics read what a test has set. A counted kernel takes
 * ten times as long. FAKE_FAILURE, "FUNCTION CODE CALLS", makes a function fail after that many
 * calls. FAKE_LACKS names a metric that the chip does not have, and kernels that take
 * FAKE_BLIND_TO microseconds go unseen. */
#include "tests/fake_cupti/fake.h"
#include "validate/record/cupti_profiler.h"

#include <cupti.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For the kernels that follow. The metric is named without its suffix. */
void fake_metric(const char *name, double value);
int fake_counted_kernels(void);

#define DECLARE(function, ...) CUptiResult function(cv_##function *given);
CV_PROFILER_FUNCTIONS(DECLARE)

static const char *const metrics[] = {"gpu__time_duration",
                                      "dram__bytes",
                                      "dram__bytes_read",
                                      "sm__pipe_alu_cycles_active",
                                      "sm__inst_executed_pipe_xu",
                                      "lts__t_sectors_srcunit_tex",
                                      "smsp__warps_active",
                                      "smsp__warps_issue_stalled_long_scoreboard",
                                      "sm__issue_active",
                                      "sm__pipe_fma_cycles_active",
                                      "sm__pipe_fp64_cycles_active",
                                      "sm__pipe_tensor_cycles_active",
                                      "sm__ops_path_tensor_src_bf16_dst_fp32",
                                      "sm__ops_path_tensor_src_fp16_dst_fp16",
                                      "sm__ops_path_tensor_src_fp16_dst_fp32",
                                      "sm__ops_path_tensor_src_int8",
                                      "sm__ops_path_tensor_src_tf32_dst_fp32"};
enum { METRICS = sizeof metrics / sizeof *metrics, PASSES = 10 };

static const char available[] = "every counter";

typedef struct {
    size_t ranges;
    double values[METRICS];
} counter_data;

static struct {
    double values[METRICS];
    const char *offered[METRICS];
    counter_data pending, *data;
    const uint8_t *availability; /* which CUPTI keeps, rather than a copy */
    bool is_enabled;
    int counted;
} chip;

static size_t index_of(const char *name) {
    const size_t length = strcspn(name, ".");
    size_t i = 0;
    while (i < METRICS && (strncmp(metrics[i], name, length) != 0 || metrics[i][length]))
        i++;
    return i;
}

void fake_metric(const char *name, double value) {
    if (index_of(name) == METRICS)
        abort();
    chip.values[index_of(name)] = value;
}

int fake_counted_kernels(void) { return chip.counted; }

static int count_kernel(int us) {
    const char *blind = getenv("FAKE_BLIND_TO");
    if (blind && strtol(blind, NULL, 10) == us)
        return us;
    chip.counted++;
    chip.values[0] = 1000.0 * us;
    if (!chip.pending.ranges++)
        memcpy(chip.pending.values, chip.values, sizeof chip.values);
    return PASSES * us;
}

static CUptiResult outcome(const char *function, bool is_valid) {
    static long calls;
    const char *failure = getenv("FAKE_FAILURE");
    if (!is_valid)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (!failure || strncmp(failure, function, strlen(function)) != 0)
        return CUPTI_SUCCESS;
    char *rest;
    const long code = strtol(failure + strlen(function), &rest, 10);
    return calls++ < strtol(rest, NULL, 10) ? CUPTI_SUCCESS : (CUptiResult)code;
}
#define OUTCOME(is_valid) outcome(__func__, given->size && !given->reserved && (is_valid))

CUptiResult cuptiProfilerInitialize(cv_cuptiProfilerInitialize *given) { return OUTCOME(true); }

CUptiResult cuptiDeviceGetChipName(cv_cuptiDeviceGetChipName *given) {
    given->chip = "fake";
    return OUTCOME(true);
}

CUptiResult cuptiProfilerGetCounterAvailability(cv_cuptiProfilerGetCounterAvailability *given) {
    given->bytes = sizeof available;
    if (given->image)
        memcpy(given->image, available, sizeof available);
    return OUTCOME(!chip.is_enabled);
}

CUptiResult cuptiProfilerHostInitialize(cv_cuptiProfilerHostInitialize *given) {
    given->host = &chip;
    chip.availability = given->availability;
    return OUTCOME(given->chip && given->availability);
}

CUptiResult cuptiProfilerHostDeinitialize(cv_cuptiProfilerHostDeinitialize *given) {
    return OUTCOME(given->host);
}

CUptiResult cuptiProfilerHostGetBaseMetrics(cv_cuptiProfilerHostGetBaseMetrics *given) {
    const char *lacking = getenv("FAKE_LACKS");
    given->names = chip.offered;
    given->count = 0;
    for (size_t i = 0; i < METRICS; i++)
        if (!lacking || strcmp(lacking, metrics[i]) != 0)
            chip.offered[given->count++] = metrics[i];
    return OUTCOME(given->host);
}

CUptiResult cuptiProfilerHostConfigAddMetrics(cv_cuptiProfilerHostConfigAddMetrics *given) {
    bool are_known = memcmp(chip.availability, available, sizeof available) == 0;
    for (size_t i = 0; i < given->count; i++)
        are_known &= index_of(given->names[i]) < METRICS;
    return OUTCOME(given->host && are_known);
}

CUptiResult cuptiProfilerHostGetConfigImageSize(cv_cuptiProfilerHostGetConfigImageSize *given) {
    given->bytes = 1;
    return OUTCOME(given->host);
}

CUptiResult cuptiProfilerHostGetConfigImage(cv_cuptiProfilerHostGetConfigImage *given) {
    return OUTCOME(given->host && given->image);
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(cv_cuptiProfilerHostEvaluateToGpuValues *given) {
    const counter_data *data = (const counter_data *)given->image;
    for (size_t i = 0; i < given->count; i++)
        given->values[i] = data->values[index_of(given->names[i])];
    return OUTCOME(given->host && given->range < data->ranges);
}

CUptiResult cuptiRangeProfilerEnable(cv_cuptiRangeProfilerEnable *given) {
    const CUptiResult result = OUTCOME(!chip.is_enabled);
    chip.is_enabled |= result == CUPTI_SUCCESS;
    given->profiler = &chip;
    return result;
}

CUptiResult cuptiRangeProfilerDisable(cv_cuptiRangeProfilerDisable *given) {
    chip.is_enabled = false;
    fake_on_kernel = NULL;
    return OUTCOME(given->profiler);
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(cv_cuptiRangeProfilerGetCounterDataSize *given) {
    given->bytes = sizeof(counter_data);
    return OUTCOME(chip.is_enabled && given->count);
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    cv_cuptiRangeProfilerCounterDataImageInitialize *given) {
    memset(given->image, 0, given->bytes);
    return OUTCOME(chip.is_enabled);
}

CUptiResult cuptiRangeProfilerSetConfig(cv_cuptiRangeProfilerSetConfig *given) {
    chip.data = (counter_data *)given->image;
    return OUTCOME(chip.is_enabled && given->config && given->ranges == CV_RANGE_PER_KERNEL &&
                   given->replay == CV_REPLAY_EACH_KERNEL);
}

CUptiResult cuptiRangeProfilerStart(cv_cuptiRangeProfilerStart *given) {
    fake_on_kernel = count_kernel;
    return OUTCOME(chip.is_enabled && chip.data);
}

CUptiResult cuptiRangeProfilerStop(cv_cuptiRangeProfilerStop *given) {
    fake_on_kernel = NULL;
    return OUTCOME(chip.is_enabled);
}

/* New ranges go after those that the image holds. */
CUptiResult cuptiRangeProfilerDecodeData(cv_cuptiRangeProfilerDecodeData *given) {
    if (chip.data->ranges)
        chip.data->ranges += chip.pending.ranges;
    else
        *chip.data = chip.pending;
    chip.pending.ranges = 0;
    return OUTCOME(!fake_on_kernel);
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(cv_cuptiRangeProfilerGetCounterDataInfo *given) {
    given->ranges = ((const counter_data *)given->image)->ranges;
    return OUTCOME(true);
}
