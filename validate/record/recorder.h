/* The parts of libceval-record.so, which runs inside the recorded program.
 *
 * It logs Chrome trace events in the dialect of PyTorch's profiler, plus the calls' arguments, so
 * that one file serves both Perfetto and model/trace/kineto.c. CUDA and NVTX call it without a
 * context, so unlike ceval's other libraries it has globals, and warns on standard error.
 *
 * Tracing is on from the start. Once a pass of the program's loop has been traced, the supervisor's
 * thread turns it off, and later passes are only timed. Counters are read in a run of their own,
 * with no tracing and no such thread. */
#ifndef CEVAL_VALIDATE_RECORD_RECORDER_H
#define CEVAL_VALIDATE_RECORD_RECORDER_H

#include "model/base/error.h"
#include "model/demand/counters.h"
#include "validate/run/cupti_records.h"

#include <stdatomic.h>

#define CV_EXPORTED __attribute__((visibility("default")))

/* supervisor.c: CUPTI, and the thread that saves the recording and turns tracing on and off. */
#define CV_CUPTI_FUNCTIONS(X) \
    X(cuptiActivityDisable) \
    X(cuptiActivityEnable) \
    X(cuptiActivityFlushAll) \
    X(cuptiActivityGetNextRecord) \
    X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiActivityRegisterCallbacks) \
    X(cuptiEnableCallback) \
    X(cuptiGetCallbackName) \
    X(cuptiGetDeviceId) \
    X(cuptiGetLastError) \
    X(cuptiGetResultString) \
    X(cuptiGetStreamIdEx) X(cuptiGetTimestamp) X(cuptiSubscribe) X(cuptiUnsubscribe)

typedef struct {
    void *library;
#define CV_DECLARE(name) __typeof__(name) *(name);
    CV_CUPTI_FUNCTIONS(CV_DECLARE)
#undef CV_DECLARE
    CUptiResult (*cuptiGetVersion)(uint32_t *version); /* may be NULL */
    /* NULL before CUDA 11.7. */
    CUptiResult (*cuptiActivityEnableAndDump)(CUpti_ActivityKind kind);
    CUptiResult (*cuptiActivityRegisterTimestampCallback)(uint64_t (*clock)(void));
} cv_cupti_functions;
extern cv_cupti_functions cv_cupti;

typedef struct {
    bool finds_loop, takes_sites, names_launches;
    bool counts;  /* in place of tracing */
    bool is_late; /* CUDA has started already, and may have been profiled */
} cv_recording_options;

/* The log must be open. */
bool cv_recording_start(cv_recording_options options, cv_error *error);
/* The same, for a run that only counts the launches in the file `list`. */
bool cv_counting_start(const char *list, cv_error *error);
/* Saves everything. Safe in a signal handler, so the wait has a limit: this thread may hold one of
 * CUDA's locks. */
void cv_recording_flush(int milliseconds);
/* The same, and leaves CUPTI free for the next recording or profiler. */
void cv_recording_stop(void);

/* For all work in this thread's context. */
void cv_wait_for_gpu(void);

/* Nanoseconds on CUPTI's clock, which under WSL is none of the system's. 0 before the start. */
uint64_t cv_now(void);
uint64_t cv_recording_began(void);

typedef enum {
    CV_TRACING_ON,
    CV_TRACING_CHANGING,
    CV_TRACING_OFF, /* calls are only counted */
    CV_TRACING_OVER /* not even that */
} cv_tracing;
cv_tracing cv_tracing_now(void);
/* Any thread may ask, even inside a CUPTI callback. Nothing follows CV_TRACING_OVER. */
void cv_ask_for_tracing(cv_tracing wanted);

/* log.c. Any thread may call these while the log is open. */
bool cv_log_open(void);    /* the one that the environment names, once */
void cv_log_use(int file); /* or this one; -1 for none */
void cv_log_flush(void);
void cv_log_warn(const char *format, ...) CV_PRINTF(1, 2);

#define CV_NO_THREAD UINT64_MAX

typedef struct {
    const char *category, *name;
    uint64_t start, end; /* nanoseconds; 0 when unknown */
    uint64_t track;      /* 0 is the calling thread */
} cv_log_event;
/* `format` gives the members of the event's `args`. */
void cv_log(cv_log_event event, const char *format, ...) CV_PRINTF(2, 3);

/* Text for between the quotes of a JSON string, cut if it is long. */
typedef struct {
    char text[512];
} cv_escaped;
cv_escaped cv_escape(const char *plain);

typedef struct {
    const char *name; /* must last for ever */
    uint64_t start, end;
    uint64_t object, bytes;
    uint64_t launch; /* its name, or 0 */
    uint32_t own;    /* nanoseconds that the recorder took just before the start */
    uint32_t correlation, site, pause_site, stream, device, thread;
    bool has_arguments;
    bool has_timing, loads_module; /* a record's event; a launch */
} cv_logged_call;
/* Quicker than cv_log: the text is made later, by the supervisor's thread. */
void cv_log_call(cv_logged_call call);

/* ranges.c: named ranges, one of which may be the only part to record. */
typedef struct cv_range cv_range;
/* NULL without memory, which cv_range_end accepts. */
cv_range *cv_range_begin(const char *name);
void cv_range_end(cv_range *range);
/* Always, if none was chosen. */
bool cv_is_in_chosen_range(void);
/* Whether to log a call that begins now, and later its work. */
bool cv_admit_call(uint32_t correlation);
bool cv_admits_work(uint32_t correlation);

/* loop.c: finds the program's loop by its calls, and times its steps. */
typedef enum {
    CV_CALL_LAUNCHES,
    CV_CALL_LAUNCHES_GRAPH,
    CV_CALL_FILLS, /* or copies inside the GPU */
    CV_CALL_COPIES,
    CV_CALL_BLOCKS, /* copies, and waits for that */
    CV_CALL_SYNCS
} cv_call_trait;
bool cv_loop_start(void);
void cv_loop_stop(void);
/* `token` is equal for like calls. `now` may be 0 while tracing is off. */
void cv_loop_note(uint64_t token, cv_call_trait trait, uint64_t now);
/* For the supervisor's thread, while tracing is on. */
void cv_loop_search(void);

/* sites.c: the number of the calling thread's stack, which is logged when new; or 0. Python's is
 * taken only if `may_wait`, or if the thread holds the interpreter's lock already. */
void cv_sites_start(void);
uint32_t cv_site_here(bool may_wait);
bool cv_runs_python(void);

/* pauses.c. Ticks are the supervisor's, and only if the start was true: the process runs Python. */
bool cv_pauses_start(void);
void cv_pauses_tick(void);
/* On entering and leaving a traced call. Gives the site of the pause that has just ended, or 0. */
uint32_t cv_pauses_note_call(bool is_entering);

/* launches.c: counts a launch and gives its name, or 0 for none. The shape is the grid's sides, the
 * block's, and the dynamic shared memory. */
enum { CV_SHAPE_NUMBERS = 7 };
uint64_t cv_name_launch(const char *kernel, const unsigned shape[CV_SHAPE_NUMBERS]);

/* counting.c */
bool cv_counting_open(const char *list, cv_error *error);
/* Around every call that issues work. `launch` is 0 for one that is not to be counted. */
void cv_counting_enter(CUcontext context, uint64_t launch);
void cv_counting_leave(void);
/* Before a context is destroyed. */
void cv_counting_lose_context(void);
/* Tells the recording and the user that this process will count nothing more. */
void cv_counting_refuse(cv_refusal refusal, const char *detail);

/* calls.c */
CUptiResult cv_watch_calls(cv_recording_options options);
void cv_ignore_calls(void);
void cv_unwatch_calls(void);

/* work.c */
CUptiResult cv_watch_work(bool is_late);
CUptiResult cv_time_work(bool is_on);
void cv_unwatch_work(void);
/* Logs the work that has ended; if `is_last`, the rest too. */
void cv_collect_work(bool is_last);

#endif
