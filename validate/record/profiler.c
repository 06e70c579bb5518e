#include "validate/record/profiler.h"

#include "validate/record/cupti_library.h"
#include "validate/record/cupti_profiler.h"
#include "validate/record/metrics.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Room for a second kernel shows when one slipped in. */
enum { MOST_RANGES = 2 };

typedef struct {
    uint8_t *at;
    size_t bytes;
} image;

static struct {
    CUcontext context; /* that all the rest is for, or NULL */
    void *host, *profiler;
    cv_metrics metrics;
    image available; /* the host's half goes on reading it */
    image config, data;
} state;

static cv_refusal refusal_of(CUptiResult result) {
    enum { VIRTUAL_GPU_WITHOUT_PRIVILEGES = 40 }; /* which older headers lack */
    switch ((int)result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case VIRTUAL_GPU_WITHOUT_PRIVILEGES: return CV_REFUSAL_PERMISSION;
    case CUPTI_ERROR_HARDWARE_BUSY: return CV_REFUSAL_BUSY;
    default: return CV_REFUSAL_FAILED;
    }
}

static bool succeeded(const char *function, CUptiResult result, cv_profiler_failure *failure) {
    if (result == CUPTI_SUCCESS)
        return true;
    const char *reason = "an unknown error";
    cv_cupti.cuptiGetResultString(result, &reason);
    failure->refusal = refusal_of(result);
    return cv_fail(&failure->error, CV_MACHINE_FAILED, "%s: %s", function, reason);
}

static bool is_present(const char *function, cv_profiler_failure *failure) {
    if (dlsym(cv_cupti.library, function))
        return true;
    failure->refusal = CV_REFUSAL_OLD_CUPTI;
    return cv_fail(&failure->error, CV_MACHINE_FAILED, "it lacks %s", function);
}

static bool call(const char *name, size_t size, void *arguments, cv_profiler_failure *failure) {
    CUptiResult (*function)(void *) = dlsym(cv_cupti.library, name);
    *(size_t *)arguments = size;
    return succeeded(name, function(arguments), failure);
}

/* The second is for calls that have no results. */
#define CALL(function, arguments) \
    call(#function, CV_SIZE_##function, _Generic(arguments, cv_##function * : (arguments)), failure)
#define TELL(function, ...) CALL(function, (&(cv_##function){__VA_ARGS__}))

static bool allocate(image *block, size_t bytes, cv_profiler_failure *failure) {
    *block = (image){calloc(bytes + 1, 1), bytes};
    return block->at || cv_out_of_memory(&failure->error);
}

static bool initialize(cv_profiler_failure *failure) {
#define NAME(function, ...) #function,
    static const char *const functions[] = {CV_PROFILER_FUNCTIONS(NAME)};
    for (size_t i = 0; i < CV_LENGTH(functions); i++)
        if (!is_present(functions[i], failure))
            return false;
    cv_cupti_load_metrics(cv_cupti.library);
    return TELL(cuptiProfilerInitialize, 0);
}

/* The host's half of the profiler knows a chip's metrics, and works them out from raw counts. */
static bool open_host(cv_profiler_failure *failure) {
    uint32_t device = 0;
    if (!succeeded("cuptiGetDeviceId", cv_cupti.cuptiGetDeviceId(state.context, &device), failure))
        return false;
    cv_cuptiDeviceGetChipName name = {.device = device};
    cv_cuptiProfilerGetCounterAvailability asked = {.context = state.context};
    if (!CALL(cuptiDeviceGetChipName, &name) ||
        !CALL(cuptiProfilerGetCounterAvailability, &asked) ||
        !allocate(&state.available, asked.bytes, failure))
        return false;
    asked.image = state.available.at;
    cv_cuptiProfilerHostInitialize host = {.chip = name.chip, .availability = asked.image};
    const bool opened = CALL(cuptiProfilerGetCounterAvailability, &asked) &&
                        CALL(cuptiProfilerHostInitialize, &host);
    state.host = opened ? host.host : NULL;
    return opened;
}

/* Metrics that are added together share their passes. */
static bool configure(cv_profiler_failure *failure) {
    cv_cuptiProfilerHostGetBaseMetrics offered = {.host = state.host};
    cv_cuptiProfilerHostGetConfigImageSize size = {.host = state.host};
    return CALL(cuptiProfilerHostGetBaseMetrics, &offered) &&
           cv_metrics_choose(offered.names, offered.count, &state.metrics, &failure->error) &&
           TELL(cuptiProfilerHostConfigAddMetrics, .host = state.host, .names = state.metrics.names,
                .count = state.metrics.count) &&
           CALL(cuptiProfilerHostGetConfigImageSize, &size) &&
           allocate(&state.config, size.bytes, failure) &&
           TELL(cuptiProfilerHostGetConfigImage, .host = state.host, .bytes = state.config.bytes,
                .image = state.config.at);
}

static bool enable(cv_profiler_failure *failure) {
    cv_cuptiRangeProfilerEnable enabled = {.context = state.context};
    if (!CALL(cuptiRangeProfilerEnable, &enabled))
        return false;
    state.profiler = enabled.profiler;
    cv_cuptiRangeProfilerGetCounterDataSize size = {.profiler = state.profiler,
                                                    .names = state.metrics.names,
                                                    .count = state.metrics.count,
                                                    .most_ranges = MOST_RANGES,
                                                    .most_nodes = MOST_RANGES};
    return CALL(cuptiRangeProfilerGetCounterDataSize, &size) &&
           allocate(&state.data, size.bytes, failure);
}

void cv_profiler_release(void) {
    cv_profiler_failure ignored, *failure = &ignored;
    if (state.profiler)
        TELL(cuptiRangeProfilerDisable, .profiler = state.profiler);
    if (state.host)
        TELL(cuptiProfilerHostDeinitialize, .host = state.host);
    free(state.available.at);
    free(state.config.at);
    free(state.data.at);
    state = (__typeof__(state)){0};
}

static bool take_context(CUcontext context, cv_profiler_failure *failure) {
    cv_profiler_release();
    state.context = context;
    return initialize(failure) && open_host(failure) && configure(failure) && enable(failure);
}

bool cv_profiler_begin(CUcontext context, cv_profiler_failure *failure) {
    failure->refusal = CV_REFUSAL_FAILED;
    return ((state.profiler && context == state.context) || take_context(context, failure)) &&
           TELL(cuptiRangeProfilerCounterDataImageInitialize, .profiler = state.profiler,
                .bytes = state.data.bytes, .image = state.data.at) &&
           TELL(cuptiRangeProfilerSetConfig, .profiler = state.profiler,
                .config_bytes = state.config.bytes, .config = state.config.at,
                .bytes = state.data.bytes, .image = state.data.at, .ranges = CV_RANGE_PER_KERNEL,
                .replay = CV_REPLAY_EACH_KERNEL, .most_ranges = MOST_RANGES, .levels = 1,
                .first_level = 1, .level = 1) &&
           TELL(cuptiRangeProfilerStart, .profiler = state.profiler);
}

bool cv_profiler_end(cv_counters *counted, cv_profiler_failure *failure) {
    cv_cuptiRangeProfilerGetCounterDataInfo found = {.image = state.data.at,
                                                     .bytes = state.data.bytes};
    double values[CV_MOST_METRICS] = {0};
    if (!TELL(cuptiRangeProfilerStop, .profiler = state.profiler) ||
        !TELL(cuptiRangeProfilerDecodeData, .profiler = state.profiler) ||
        !CALL(cuptiRangeProfilerGetCounterDataInfo, &found))
        return false;
    failure->refusal = CV_REFUSAL_EMPTY;
    if (found.ranges != 1)
        return cv_fail(&failure->error, CV_MACHINE_FAILED, "it saw %zu kernels in one launch",
                       found.ranges);
    return TELL(cuptiProfilerHostEvaluateToGpuValues, .host = state.host, .image = state.data.at,
                .bytes = state.data.bytes, .names = state.metrics.names,
                .count = state.metrics.count, .values = values) &&
           cv_metrics_gather(&state.metrics, values, counted, &failure->error);
}
