/* A driver with one stream, and the CUPTI that watches it. Time passes only when a test says so,
 * on a clock that is none of the system's, and a launch costs 10 us more while it is traced. */
#include "tests/fake_cupti/fake.h"
#include "validate/run/cupti_records.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void fake_init(void);
void fake_host(int us);
void fake_launch(int kernel, int us);
void fake_sync(void);
void fake_profiler(int is_start);
/* Whether tracing went off within that much real time. */
int fake_await_off(int milliseconds);

enum { LAUNCH = 1, SYNC, START, STOP, FUNCTIONS, MOST_RECORDS = 1 << 14, US = 1000 };
static const char *const names[] = {NULL, "cuLaunchKernel", "cuCtxSynchronize", "cuProfilerStart",
                                    "cuProfilerStop"};

static struct {
    pthread_mutex_t lock;
    _Atomic uint64_t now;
    uint64_t gpu_free;
    uint32_t correlation, count, flushed;
    _Atomic(CUpti_CallbackFunc) callback;
    atomic_bool is_watched[FUNCTIONS], is_tracing;
    CUpti_BuffersCallbackRequestFunc lend;
    CUpti_BuffersCallbackCompleteFunc take;
    uint8_t *buffer;
    cv_kernel_record records[MOST_RECORDS];
} fake = {.lock = PTHREAD_MUTEX_INITIALIZER, .now = 5000000000};

int (*fake_on_kernel)(int us);

void fake_init(void) {
    void *library = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    int (*initialize)(void) = dlsym(library, "InitializeInjection");
    initialize();
}

void fake_host(int us) { fake.now += (uint64_t)us * US; }

static void add_record(const char *name, uint64_t start) {
    size_t size, most;
    pthread_mutex_lock(&fake.lock);
    if (!fake.buffer)
        fake.lend(&fake.buffer, &size, &most);
    if (fake.count < MOST_RECORDS)
        fake.records[fake.count++] =
            (cv_kernel_record){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                               .name = name,
                               .start = start,
                               .end = fake.gpu_free,
                               .correlationId = fake.correlation,
                               .streamId = 7};
    pthread_mutex_unlock(&fake.lock);
}

static void call(CUpti_CallbackId id, const char *kernel, int us) {
    uint64_t carried = 0;
    CUresult result = CUDA_SUCCESS;
    const cuLaunchKernel_params launch = {.f = (CUfunction)kernel};
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
                               .functionParams = &launch,
                               .symbolName = kernel,
                               .functionReturnValue = &result,
                               .correlationData = &carried,
                               .correlationId = ++fake.correlation};
    const CUpti_CallbackFunc callback = fake.is_watched[id] ? fake.callback : NULL;
    const bool is_traced = fake.is_tracing;
    if (callback)
        callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    if (id == LAUNCH) {
        fake_host(5);
        const uint64_t start = fake.gpu_free > fake.now ? fake.gpu_free : fake.now;
        fake.gpu_free = start + (uint64_t)(fake_on_kernel ? fake_on_kernel(us) : us) * US;
        if (is_traced)
            add_record(kernel, start);
    } else if (id == SYNC && fake.gpu_free > fake.now) {
        fake.now = fake.gpu_free;
    }
    data.callbackSite = CUPTI_API_EXIT;
    if (callback)
        callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    if (id == LAUNCH && is_traced)
        fake_host(10);
}

void fake_launch(int kernel, int us) {
    static const char *const kernels[] = {"first", "second", "third", "fourth"};
    call(LAUNCH, kernels[kernel], us);
}

void fake_sync(void) { call(SYNC, NULL, 0); }
void fake_profiler(int is_start) { call(is_start ? START : STOP, NULL, 0); }

int fake_await_off(int milliseconds) {
    while (fake.is_tracing && milliseconds-- > 0)
        poll(NULL, 0, 1);
    poll(NULL, 0, fake.is_tracing ? 0 : 50); /* for the recorder to finish saving */
    return !fake.is_tracing;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    (void)flag;
    pthread_mutex_lock(&fake.lock);
    if (fake.buffer)
        fake.take(NULL, 0, fake.buffer, 0, 0);
    fake.buffer = NULL;
    pthread_mutex_unlock(&fake.lock);
    return CUPTI_SUCCESS;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): CUPTI declares it so. */
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record) {
    (void)buffer, (void)validBufferSizeBytes;
    if (fake.flushed == fake.count)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)&fake.records[fake.flushed++];
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        fake.is_tracing = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        fake.is_tracing = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
    fake.lend = funcBufferRequested;
    fake.take = funcBufferCompleted;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata) {
    (void)subscriber, (void)userdata;
    CUpti_CallbackFunc none = NULL;
    return atomic_compare_exchange_strong(&fake.callback, &none, callback)
               ? CUPTI_SUCCESS
               : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
    (void)subscriber;
    fake.callback = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid) {
    (void)subscriber, (void)domain;
    fake.is_watched[cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain) {
    (void)enable, (void)subscriber, (void)domain;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name) {
    (void)domain;
    *name = cbid < FUNCTIONS ? names[cbid] : NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    *timestamp = fake.now;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId,
                                              size_t *dropped) {
    (void)context, (void)streamId;
    *dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId) {
    (void)context;
    *deviceId = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t *streamId) {
    (void)context, (void)stream, (void)perThreadStream;
    *streamId = 7;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str) {
    *str = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? "it has a subscriber"
                                                                    : "refused";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetLastError(void) { return CUPTI_SUCCESS; }
