/* What a profiler saw of a program, whichever profiler it was: the host's calls, and the work
 * that they gave the GPU. The readers and the recorder fill one; import.h makes it a schedule.
 *
 * A zeroed trace is empty. Push rows in any order, with zero for whatever is not known.
 * Times are nanoseconds on one clock, not negative, from any origin. A call and its work are
 * joined by `process` and `correlation`. */
#ifndef CEVAL_MODEL_TRACE_TRACE_H
#define CEVAL_MODEL_TRACE_TRACE_H

#include "model/demand/counters.h"
#include "model/schedule/schedule.h"
#include "model/trace/frame.h"

typedef enum {
    CV_API_OTHER, /* only takes the host's time */
    CV_API_ISSUE, /* a launch, a copy or a fill; a graph launch is one with many rows of work */
    CV_API_RECORD,
    CV_API_WAIT,
    CV_API_SYNC_DEVICE,
    CV_API_SYNC_STREAM,
    CV_API_SYNC_EVENT,
    CV_API_ALLOC,
    CV_API_FREE,
    CV_API_REGISTER,
    CV_API_UNREGISTER,
} cv_api;

/* The arguments of a call that has no work to show them. */
typedef struct {
    uint64_t stream; /* the profiler's number, as in its work */
    uint64_t object; /* an event (a wait binds to its latest record), or a buffer's address */
    uint32_t device;
    bool has_stream, has_device;
} cv_trace_target;

typedef struct {
    int64_t start, end;
    uint64_t correlation;
    uint64_t thread;
    uint64_t launch;       /* its name among a recording's counters, or 0 */
    const char *name;      /* "cudaMalloc"; must last as long as the trace */
    int64_t bytes;         /* allocated or registered */
    const cv_frame *frame; /* the innermost around it, or NULL */
    const cv_frame *stack; /* the innermost function that a recording found it called from */
    const cv_frame *pause; /* and that which took most of a long pause before it */
    cv_trace_target target;
    uint32_t process;
    uint8_t api; /* cv_api */
    /* CV_BLOCKING_CALL for cudaMemcpy, CV_PINNED for host allocations and frees, CV_IN_GRAPH for a
     * graph launch, and CV_COOPERATIVE, CV_FIRST_LAUNCH and CV_TIMING as in a schedule. */
    uint16_t flags;
} cv_trace_call;

/* A call's target, where the profiler reports it apart from the call. */
typedef struct {
    uint64_t correlation;
    cv_trace_target target;
    uint32_t process;
} cv_trace_note;

typedef struct {
    int64_t start, end;
    uint64_t correlation;
    uint64_t stream;
    const char *name;                      /* from cv_trace_kernel_name, or NULL */
    const cv_trace_collective *collective; /* or NULL; see cv_trace_collective_of */
    int64_t bytes;
    uint32_t copies; /* of a batch */
    uint32_t process, device;
    uint32_t from, to; /* the devices of a peer copy */
    uint32_t blocks, threads, shared_bytes, registers;
    uint8_t kind;  /* CV_H2D to CV_H2H, CV_KERNEL or CV_CALLBACK */
    uint8_t flags; /* CV_PAGEABLE */
} cv_trace_work;

/* A stream without a row is taken as non-blocking, with the usual priority. */
typedef struct {
    uint64_t id;
    uint32_t process;
    int32_t priority;
    bool is_legacy, nonblocking;
} cv_trace_stream;

typedef struct {
    uint32_t id;
    const char *model;
    int64_t memory_size;
    uint32_t sms, threads_per_sm, blocks_per_sm, shared_per_sm, registers_per_sm, copy_engines;
    uint32_t compute_major, compute_minor, warp_threads;
} cv_trace_device;

/* A profiler step or an NVTX range, which a user can choose by name. */
typedef struct {
    int64_t start, end;
    const char *name;
    /* Of a recording alone. */
    uint32_t process;
    uint32_t loop;  /* not 0 if its other passes were timed with tracing off */
    uint32_t steps; /* not 0 if the recorder made it, of this many steps that it found to repeat */
} cv_trace_range;

/* A pass of a loop, timed with tracing off. */
typedef struct {
    int64_t duration;
    uint32_t process, loop;
} cv_trace_timing;

typedef struct {
    uint64_t launch;
    cv_counters counted;
} cv_trace_counters;

typedef enum { CV_PROFILER_PYTORCH, CV_PROFILER_NSIGHT, CV_PROFILER_RECORDER } cv_profiler;

typedef struct {
    const char *name; /* of the file, for messages */
    CV_ARRAY(cv_trace_call) calls;
    CV_ARRAY(cv_trace_note) notes;
    CV_ARRAY(cv_trace_work) work;
    CV_ARRAY(cv_trace_stream) streams;
    CV_ARRAY(cv_trace_device) devices;
    CV_ARRAY(cv_trace_range) ranges;
    CV_ARRAY(cv_trace_timing) timings;
    CV_ARRAY(cv_frame) frames;            /* once nested: by thread, then start, outer ones first */
    CV_ARRAY(cv_trace_counters) counters; /* by launch */
    bool asked_for_counters;
    cv_refusal refusal; /* the first */
    const char *refusal_detail;
    cv_profiler profiler;
    uint32_t rank, world_size; /* in a job of several processes; `world_size` is 0 if not told */
    bool has_rank;
    bool is_amd;                             /* its calls are HIP's */
    bool has_shapes, has_stacks, has_memory; /* what the profiler was set to record */
    bool has_aligned_clocks; /* work was on another clock than calls, and has been shifted */
    bool has_all_waits;      /* every record, wait and sync has its target, so none is guessed */
    bool is_interpreted;     /* the time between calls is mostly an interpreter's, as in PyTorch */
    uint32_t unreadable;     /* rows of work without usable times */
    uint32_t unsupported;    /* rows of work that no statement stands for: page migrations */
    struct cv_trace_string *strings;
    struct cv_trace_code *codes[CV_FRAME_KIND_COUNT];
    cv_arena arena;
} cv_trace;

/* Frees what the trace holds, and leaves it empty. */
void cv_trace_free(cv_trace *trace);

/* Each returns the trace's one copy of a short, printable form, or NULL without memory. */
const char *cv_trace_text(cv_trace *trace, const char *text);
/* A long path keeps its end. */
const char *cv_trace_path(cv_trace *trace, const char *path, size_t length);
/* "void at::reduce<4, at::Sum<float> >(float*)" and mangled names become "reduce<Sum>". */
const char *cv_trace_kernel_name(cv_trace *trace, const char *name);

/* Sets `api` and `name`, and adds to `flags`, from a runtime or driver function's name, such as
 * "cudaMemcpy_ptds_v7000", and adds the call. One that is both brief and CV_API_OTHER becomes a
 * frame instead. False without memory. */
bool cv_trace_add_call(cv_trace *trace, const char *function, cv_trace_call call);

/* The one code of a kind that these bytes stand for. A new one has no name yet, and the caller
 * fills it in. NULL without memory. */
cv_code *cv_trace_code(cv_trace *trace, cv_frame_kind kind, const void *key, size_t length);
/* The same for code that has only a name. */
const cv_code *cv_trace_named_code(cv_trace *trace, cv_frame_kind kind, const char *name);

/* Adds a span that the profiler reports as its own work, if `what` is that: "Buffer Flush", but not
 * "Lazy Function Loading". False without memory. */
bool cv_trace_add_overhead(cv_trace *trace, const char *what, uint64_t thread, int64_t start,
                           int64_t end);

/* Once all rows are in: sorts the frames, and sets their parents and the calls' frames. No frame
 * may be added afterwards. False without memory. */
bool cv_trace_nest_frames(cv_trace *trace);
/* The index of a thread's first frame that starts at `time` or later; else, of what follows. */
uint32_t cv_trace_frames_from(const cv_trace *trace, uint64_t thread, int64_t time);
/* The innermost frame in which a thread spent at least half of a span of time, or NULL. */
const cv_frame *cv_trace_frame_over(const cv_trace *trace, uint64_t thread, int64_t from,
                                    int64_t to);

/* What the profiler reports as its own time on a thread, between two of the trace's times. For
 * thread 0, what names no thread and lies wholly between them. */
cv_time cv_profiler_time(const cv_trace *trace, uint64_t thread, int64_t from, int64_t to);

/* What a kernel's event and the frames around its call tell of a collective. Either may be NULL.
 * The result's name is NULL if they tell nothing. Copies beside a collective share its frames. */
cv_trace_collective cv_trace_collective_of(const cv_trace_call *call, const cv_trace_work *work);

#endif
