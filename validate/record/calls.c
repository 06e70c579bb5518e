/* Logs the driver's calls with their arguments. The runtime's calls all pass through the driver. */
#include "model/base/units.h"
#include "model/trace/repeats.h"
#include "validate/record/environment.h"
#include "validate/record/recorder.h"

#include <fnmatch.h>
#include <string.h>

enum { MOST_FUNCTIONS = 2048 };

typedef enum {
    UNWATCHED,
    PLAIN,
    /* The work of these tells the rest. issues_work needs them together. */
    LAUNCH,
    LAUNCH_SHAPED,
    LAUNCH_CONFIGURED,
    COPY,
    BLOCKING_COPY,
    DEVICE_COPY,
    CREATE_EVENT,
    RECORD,
    WAIT,
    SYNC_DEVICE,
    SYNC_STREAM,
    SYNC_EVENT,
    QUERY_STREAM,
    QUERY_EVENT,
    GRAPH,
    ALLOC,
    ALLOC_PITCHED,
    ALLOC_IN_STREAM,
    ALLOC_FROM_POOL,
    FREE,
    FREE_IN_STREAM,
    REGISTER,
    UNREGISTER,
    BEGIN_CAPTURE,
    END_CAPTURE,
    START_PROFILE,
    STOP_PROFILE,
} role;

/* By the name without a suffix such as _v2 or _ptsz. The first match counts. */
static const struct {
    const char *pattern;
    role role;
} patterns[] = {
    {"cuLaunchKernelEx", LAUNCH_CONFIGURED},
    {"cuLaunchKernel", LAUNCH_SHAPED},
    {"cuLaunchCooperativeKernel", LAUNCH_SHAPED},
    {"cuLaunchHostFunc", PLAIN},
    {"cuLaunch*", LAUNCH},
    {"cuMemcpyDtoD*", DEVICE_COPY},
    {"cuMemcpy*Async", COPY},
    {"cuMemcpy*", BLOCKING_COPY},
    {"cuMemset*", DEVICE_COPY},
    {"cuEventCreate", CREATE_EVENT},
    {"cuEventRecord*", RECORD},
    {"cuStreamWaitEvent", WAIT},
    {"cuCtxSynchronize", SYNC_DEVICE},
    {"cuStreamSynchronize", SYNC_STREAM},
    {"cuEventSynchronize", SYNC_EVENT},
    {"cuStreamQuery", QUERY_STREAM},
    {"cuEventQuery", QUERY_EVENT},
    {"cuGraphLaunch", GRAPH},
    {"cuMemAlloc", ALLOC},
    {"cuMemAllocHost", ALLOC},
    {"cuMemAllocManaged", ALLOC},
    {"cuMemHostAlloc", ALLOC},
    {"cuMemAllocPitch", ALLOC_PITCHED},
    {"cuMemAllocAsync", ALLOC_IN_STREAM},
    {"cuMemAllocFromPoolAsync", ALLOC_FROM_POOL},
    {"cuMemFree", FREE},
    {"cuMemFreeHost", FREE},
    {"cuMemFreeAsync", FREE_IN_STREAM},
    {"cuMemHostRegister", REGISTER},
    {"cuMemHostUnregister", UNREGISTER},
    {"cuStreamBeginCapture*", BEGIN_CAPTURE},
    {"cuStreamEndCapture", END_CAPTURE},
    {"cuProfilerStart", START_PROFILE},
    {"cuProfilerStop", STOP_PROFILE},
    /* These are slow enough to be worth a name in the host's time. */
    {"cuModuleLoad*", PLAIN},
    {"cuLibraryLoad*", PLAIN},
    {"cuGraphInstantiate*", PLAIN},
};

static struct {
    const char *name;
    uint8_t role;
    bool is_per_thread; /* stream 0 means the thread's own default stream */
} functions[MOST_FUNCTIONS];

static CUpti_SubscriberHandle subscriber;
static cv_recording_options chosen;
static _Atomic(cv_range *) profiled;

/* Of the call that this thread is in. */
static _Thread_local struct {
    uint64_t launch;
    uint32_t site, pause_site, own;
    bool has_loaded;
} entered;

/* Calls that are being captured into a graph do nothing yet. */
static _Thread_local uint32_t captures;
static atomic_int captures_in_process;

/* A run of queries that found one stream or event unfinished, with no other call between. */
static _Thread_local struct {
    uint64_t since;
    const void *handle;
    uint32_t count;
} polling;

typedef struct {
    bool has_stream;
    CUstream stream;
    uint64_t object, bytes;
} arguments;

#define IN_STREAM(handle) .has_stream = true, .stream = (handle)
#define AS(function) ((const function##_params *)params)

/* A function's variants, and the allocators among themselves, begin with the same parameters. */
static arguments arguments_of(role kind, const void *params) {
    switch (kind) {
    case RECORD:
        return (arguments){IN_STREAM(AS(cuEventRecord)->hStream),
                           .object = (uintptr_t)AS(cuEventRecord)->hEvent};
    case WAIT:
        return (arguments){IN_STREAM(AS(cuStreamWaitEvent)->hStream),
                           .object = (uintptr_t)AS(cuStreamWaitEvent)->hEvent};
    case SYNC_STREAM:
    case QUERY_STREAM: return (arguments){IN_STREAM(AS(cuStreamSynchronize)->hStream)};
    case SYNC_EVENT:
    case QUERY_EVENT: return (arguments){.object = (uintptr_t)AS(cuEventSynchronize)->hEvent};
    case GRAPH: return (arguments){IN_STREAM(AS(cuGraphLaunch)->hStream)};
    case ALLOC:
        return (arguments){.object = *AS(cuMemAlloc_v2)->dptr,
                           .bytes = AS(cuMemAlloc_v2)->bytesize};
    case ALLOC_PITCHED:
        return (arguments){.object = *AS(cuMemAllocPitch_v2)->dptr,
                           .bytes =
                               *AS(cuMemAllocPitch_v2)->pPitch * AS(cuMemAllocPitch_v2)->Height};
    case ALLOC_IN_STREAM:
        return (arguments){IN_STREAM(AS(cuMemAllocAsync)->hStream),
                           .object = *AS(cuMemAllocAsync)->dptr,
                           .bytes = AS(cuMemAllocAsync)->bytesize};
    case ALLOC_FROM_POOL:
        return (arguments){IN_STREAM(AS(cuMemAllocFromPoolAsync)->hStream),
                           .object = *AS(cuMemAllocFromPoolAsync)->dptr,
                           .bytes = AS(cuMemAllocFromPoolAsync)->bytesize};
    case REGISTER:
        return (arguments){.object = (uintptr_t)AS(cuMemHostRegister_v2)->p,
                           .bytes = AS(cuMemHostRegister_v2)->bytesize};
    case UNREGISTER: return (arguments){.object = (uintptr_t)AS(cuMemHostUnregister)->p};
    case FREE: return (arguments){.object = AS(cuMemFree_v2)->dptr};
    case FREE_IN_STREAM:
        return (arguments){IN_STREAM(AS(cuMemFreeAsync)->hStream),
                           .object = AS(cuMemFreeAsync)->dptr};
    default: return (arguments){0};
    }
}

/* Events with timing, by a hash of their address. One that another has displaced counts as plain.
 */
static _Atomic(CUevent) *timed_event_slot(CUevent event) {
    enum { BITS = 16 };
    static _Atomic(CUevent) slots[1 << BITS];
    return &slots[(uintptr_t)event * 0x9E3779B97F4A7C15 >> (64 - BITS)];
}

static void note_created_event(const cuEventCreate_params *created) {
    CUevent event = *created->phEvent;
    if (created->Flags & CU_EVENT_DISABLE_TIMING)
        atomic_compare_exchange_strong(timed_event_slot(event), &event, NULL);
    else
        *timed_event_slot(event) = event;
}

static void log_call(const CUpti_CallbackData *call, CUpti_CallbackId id, cv_logged_call logged) {
    logged.correlation = call->correlationId;
    logged.launch = entered.launch;
    logged.site = entered.site;
    logged.pause_site = entered.pause_site;
    logged.own = entered.own;
    const arguments given = arguments_of(functions[id].role, call->functionParams);
    if ((logged.has_arguments =
             given.has_stream || given.object || functions[id].role == SYNC_DEVICE)) {
        const bool is_default = !given.stream || given.stream == CU_STREAM_LEGACY ||
                                given.stream == CU_STREAM_PER_THREAD;
        logged.stream = logged.device = UINT32_MAX;
        logged.object = given.object;
        logged.bytes = given.bytes;
        if (given.has_stream)
            cv_cupti.cuptiGetStreamIdEx(is_default ? call->context : NULL, given.stream,
                                        functions[id].is_per_thread, &logged.stream);
        cv_cupti.cuptiGetDeviceId(call->context, &logged.device);
    }
    if (functions[id].role == RECORD) {
        CUevent event = ((const cuEventRecord_params *)call->functionParams)->hEvent;
        logged.has_timing = *timed_event_slot(event) == event;
    }
    logged.loads_module = entered.has_loaded;
    cv_log_call(logged);
}

/* Asking again and again until work is done is a way to wait for it. */
static bool ends_polling(const CUpti_CallbackData *call, CUresult result, cv_logged_call *event) {
    enum { FEWEST_POLLS = 2 };
    const void *handle = *(const void *const *)call->functionParams;
    if (polling.handle != handle)
        polling.count = 0;
    polling.handle = handle;
    if (!polling.count)
        polling.since = event->start;
    event->start = polling.since;
    const bool waited = result == CUDA_SUCCESS && polling.count >= FEWEST_POLLS;
    polling.count = result == CUDA_ERROR_NOT_READY ? polling.count + 1 : 0;
    return waited;
}

static bool has_site(role kind) {
    return kind != QUERY_STREAM && kind != QUERY_EVENT && kind != CREATE_EVENT;
}

static void after_call(const CUpti_CallbackData *call, CUpti_CallbackId id) {
    const uint64_t start = *call->correlationData;
    cv_logged_call event = {
        .name = functions[id].name, .start = start, .end = start ? cv_now() : 0};
    const CUresult result = *(const CUresult *)call->functionReturnValue;
    const role kind = functions[id].role;
    if (start && has_site(kind))
        cv_pauses_note_call(false);
    switch (kind) {
    case CREATE_EVENT:
        if (result == CUDA_SUCCESS)
            note_created_event(call->functionParams);
        return;
    case BEGIN_CAPTURE:
        captures += result == CUDA_SUCCESS;
        captures_in_process += result == CUDA_SUCCESS;
        return;
    case END_CAPTURE:
        captures_in_process -= captures > 0;
        captures -= captures > 0;
        return;
    case START_PROFILE:
        if (!profiled)
            cv_range_end(atomic_exchange(&profiled, cv_range_begin(CV_PROFILER_RANGE)));
        return;
    case STOP_PROFILE: cv_range_end(atomic_exchange(&profiled, NULL)); return;
    case QUERY_STREAM:
    case QUERY_EVENT:
        event.name =
            kind == QUERY_STREAM ? "cuStreamSynchronize_polled" : "cuEventSynchronize_polled";
        if (!ends_polling(call, result, &event))
            return;
        break;
    default: polling.count = 0;
    }
    if (start && event.start && result == CUDA_SUCCESS)
        log_call(call, id, event);
}

/* Tells the loop of a call that issues work or waits for it. False for any other. */
static bool note_in_loop(const CUpti_CallbackData *call, CUpti_CallbackId id, uint64_t now) {
    const void *const *const parameters = call->functionParams;
    const void *launched = NULL;
    cv_call_trait trait = CV_CALL_LAUNCHES;
    switch (functions[id].role) {
    case LAUNCH:
    case LAUNCH_SHAPED: launched = parameters[0]; break;
    case LAUNCH_CONFIGURED: launched = parameters[1]; break;
    case DEVICE_COPY: trait = CV_CALL_FILLS; break;
    case GRAPH:
        launched = parameters[0];
        trait = CV_CALL_LAUNCHES_GRAPH;
        break;
    case COPY: trait = CV_CALL_COPIES; break;
    case BLOCKING_COPY: trait = CV_CALL_BLOCKS; break;
    case SYNC_DEVICE:
    case SYNC_STREAM:
    case SYNC_EVENT: trait = CV_CALL_SYNCS; break;
    default: return false;
    }
    if (chosen.finds_loop)
        cv_loop_note(cv_token_with(cv_token_with(1, id), (uintptr_t)launched), trait, now);
    return true;
}

#define SHAPE_OF(launch) \
    (const unsigned[]) { \
        (launch)->gridDimX, (launch)->gridDimY, (launch)->gridDimZ, (launch)->blockDimX, \
            (launch)->blockDimY, (launch)->blockDimZ, (launch)->sharedMemBytes \
    }

static uint64_t name_launch(const CUpti_CallbackData *call, role kind) {
    const void *params = call->functionParams;
    if (kind == LAUNCH_SHAPED)
        return cv_name_launch(call->symbolName, SHAPE_OF(AS(cuLaunchKernel)));
#if CUDA_VERSION >= 11080
    if (kind == LAUNCH_CONFIGURED && AS(cuLaunchKernelEx)->config)
        return cv_name_launch(call->symbolName, SHAPE_OF(AS(cuLaunchKernelEx)->config));
#endif
    return 0;
}

static void before_call(const CUpti_CallbackData *call, CUpti_CallbackId id) {
    const uint64_t now = !captures && cv_admit_call(call->correlationId) ? cv_now() : 0;
    const bool is_work_or_wait = !captures && note_in_loop(call, id, now);
    const role kind = functions[id].role;
    *call->correlationData = now;
    entered.site = entered.pause_site = entered.own = 0;
    entered.has_loaded = false;
    entered.launch = chosen.names_launches && !captures ? name_launch(call, kind) : 0;
    if (!now || !chosen.takes_sites || !has_site(kind))
        return;
    /* Allocators make their calls under locks that a thread holding Python's may be waiting for. */
    const uint32_t site = cv_site_here(is_work_or_wait);
    *call->correlationData = cv_now();
    entered.site = site;
    entered.pause_site = cv_pauses_note_call(true);
    entered.own = (uint32_t)CV_MIN(*call->correlationData - now, UINT32_MAX);
}

static bool issues_work(role kind) {
    return (kind >= LAUNCH && kind <= DEVICE_COPY) || kind == GRAPH;
}

/* Counting waits for the GPU, which would spoil another thread's capture. */
static void count_call(const CUpti_CallbackData *call) {
    if (call->callbackSite == CUPTI_API_ENTER)
        cv_counting_enter(call->context, captures_in_process ? 0 : entered.launch);
    else
        cv_counting_leave();
}

static void CUPTIAPI on_call(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *data) {
    (void)context;
    const CUpti_CallbackData *call = data;
    entered.has_loaded |= domain == CUPTI_CB_DOMAIN_RESOURCE;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        cv_counting_lose_context();
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= MOST_FUNCTIONS)
        return;
    if (call->callbackSite == CUPTI_API_ENTER)
        before_call(call, id);
    else
        after_call(call, id);
    if (chosen.counts && issues_work(functions[id].role))
        count_call(call);
}

static role role_of(const char *function) {
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(function, "_"), function);
    for (size_t i = 0; i < CV_LENGTH(patterns); i++)
        if (fnmatch(patterns[i].pattern, name, 0) == 0)
            return patterns[i].role;
    return UNWATCHED;
}

/* Going by name also finds the variants that are newer than the headers. */
CUptiResult cv_watch_calls(cv_recording_options options) {
    chosen = options;
    CUptiResult result = cv_cupti.cuptiSubscribe(&subscriber, on_call, NULL);
    for (CUpti_CallbackId id = 1; result == CUPTI_SUCCESS && id < MOST_FUNCTIONS; id++) {
        const char *name = NULL;
        if (cv_cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS ||
            !name)
            continue;
        functions[id].name = name;
        functions[id].role = (uint8_t)role_of(name);
        functions[id].is_per_thread = strstr(name, "_pt") != NULL;
        if (functions[id].role != UNWATCHED)
            result = cv_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    /* CUDA loads a module lazily, inside the first launch of one of its kernels. */
    if (result == CUPTI_SUCCESS)
        cv_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                     CUPTI_CBID_RESOURCE_MODULE_LOADED);
    if (result == CUPTI_SUCCESS && options.counts)
        cv_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                     CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    cv_cupti.cuptiGetLastError();
    return result;
}

void cv_ignore_calls(void) {
    for (CUpti_CallbackId id = 1; id < MOST_FUNCTIONS; id++)
        if (functions[id].role != UNWATCHED)
            cv_cupti.cuptiEnableCallback(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
}

void cv_unwatch_calls(void) { cv_cupti.cuptiUnsubscribe(subscriber); }
