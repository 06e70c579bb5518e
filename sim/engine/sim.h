/* What every part of the engine shares: the input, the clock, the agenda and the timeline being
 * filled. Each part keeps its own state behind one of the pointers at the end of cv_sim.
 *
 * A call passes through the parts in this order:
 *
 *   host/calls         its thread makes it, at a cost, and may block
 *   order/streams      CUDA's rules say what it depends on
 *   order/dependencies it waits for those, and is then ready
 *   device/channels    it reaches the head of a channel, and a copy gets an engine
 *   device/blocks      or its blocks get multiprocessors
 *   links/tasks        it runs: a delay, then flows that share links and memories
 *   order/operations   it ends, and those that wait for it hear
 *
 * whole.c lists the parts from the bottom up. A part calls only those below it. What differs from
 * one statement to the next is reached through behaviour.h.
 *
 * Calls, threads, streams and tasks are named by index. After a failure, functions do as little as
 * is safe and the main loop stops. */
#ifndef CEVAL_SIM_ENGINE_SIM_H
#define CEVAL_SIM_ENGINE_SIM_H

#include "model/base/limits.h"
#include "model/base/pages.h"
#include "sim/engine/agenda.h"
#include "sim/simulate.h"

#include <assert.h>
#include <math.h>

/* Keeps a rare path out of its caller, which then saves fewer registers. */
#define CV_SELDOM __attribute__((cold, noinline))

/* It only moves forward. A call that stays on the host remains CV_UNISSUED. */
typedef enum { CV_UNISSUED, CV_WAITING, CV_READY, CV_STARTED, CV_DONE } cv_progress;

enum { CV_NO_CHANNEL = UINT8_MAX };

typedef struct {
    uint32_t next;          /* in a queue; a call stands in at most one */
    uint8_t progress;       /* cv_progress */
    uint8_t channel;        /* within its device */
    bool blocks_thread : 1; /* its thread sleeps until it is done */
    bool is_due : 1;        /* all that it depends on is done, and only the latency is left */
    int8_t priority;        /* of a graph's node: that of the stream that launched it */
} cv_call_state;

/* Calls, first in, first out. Zeroed, it is empty. */
typedef struct {
    uint32_t head, tail, length; /* the ends mean nothing when it is empty */
} cv_queue;

typedef CV_ARRAY(uint32_t) cv_indices;

/* What a run takes as given, beyond its input. */
typedef struct {
    uint32_t channel_order;    /* below CV_CHANNEL_ORDERS */
    cv_time reuse_time;        /* between two uses of a pageable buffer */
    const cv_calls *all_calls; /* whose data compete for the caches; NULL for the schedule's own */
} cv_premises;

/* Which of the premises made a difference to a run. */
typedef struct {
    bool channel_order, reuse_time;
} cv_reliance;

typedef struct {
    const cv_schedule *schedule;
    const cv_machine *machine;
    const cv_call *calls;
    cv_sim_options options;
    cv_premises premises;
    cv_reliance relied_on;
    cv_error *error;
    bool failed;

    cv_time now; /* never goes back, and no alarm is set before it */
    cv_agenda agenda;
    cv_timeline *timeline;
    cv_span *spans;        /* the timeline's */
    cv_call_state *states; /* by call */
    uint32_t *part_of;     /* by place; CV_NONE for CV_PLACE_USUAL and for a missing GPU 0 */
    cv_arena arena;        /* for state that lasts the whole run */
    cv_pager pager;        /* for tables with an item for each call */

    struct cv_fabric *fabric;
    struct cv_flows *flows;
    struct cv_tasks *tasks;
    struct cv_device **devices, **stream_devices; /* by part, made on first use; by stream */
    struct cv_caches *caches;
    struct cv_memories *memories;
    struct cv_host *host;
    struct cv_staging *staging;
    struct cv_stream_channels *stream_channels;
    struct cv_dependencies *dependencies;
    struct cv_operations *operations;
    struct cv_streams *streams;
    void *statement_state[CV_KIND_COUNT]; /* see cv_behaviour.open */
} cv_sim;

/* Makes the timeline and binds the schedule's places. The caller has set the input, from `schedule`
 * to `error`, and zeroed the rest. Closing leaves the timeline, and is right after a failure too.
 */
bool cv_sim_open(cv_sim *sim);
void cv_sim_close(cv_sim *sim);

/* Zeroed room for `count` items, until the run ends. NULL after a failure. */
void *cv_sim_table(cv_sim *sim, size_t count, size_t item_size);
#define cv_sim_allocate(sim, pointer, count) \
    ((pointer) = cv_sim_table(sim, count, sizeof(__typeof__(*(pointer)))))

/* Each of these stops the simulation, and is false. The first failure is the one reported. */
#define cv_sim_fail(...) (cv_sim_refuse(__VA_ARGS__), false)
void cv_sim_refuse(cv_sim *sim, uint32_t line, const char *format, ...) CV_PRINTF(3, 4) CV_SELDOM;
bool cv_refuse_place(cv_sim *sim, uint16_t place);
bool cv_refuse_without_gpu(cv_sim *sim, uint16_t place);
static inline bool cv_sim_out_of_memory(cv_sim *sim) {
    sim->failed = true;
    return cv_out_of_memory(sim->error);
}

static inline void cv_set_alarm(cv_sim *sim, cv_time time, cv_alarm_kind kind, uint32_t number) {
    assert(time >= sim->now);
    if (!cv_agenda_add(&sim->agenda, cv_alarm_at(time, kind, number)))
        cv_sim_out_of_memory(sim);
}

/* How much of `whole` has been reached, up to 1. A whole of 0 is reached at once. */
static inline double cv_share_reached(double part, double whole) {
    return part < whole ? part / whole : 1;
}

/* A random delay with that mean; 0 while jitter is off. */
static inline cv_time cv_jitter(const cv_sim *sim, cv_time mean) {
    return mean && sim->options.draw
               ? cv_ticks((double)mean * sim->options.draw(sim->options.context))
               : 0;
}

static inline const cv_detail *cv_detail_at(const cv_sim *sim, uint32_t call) {
    return cv_detail_of(sim->schedule, &sim->calls[call]);
}

/* CUDA's number for the urgency of a call in a stream or a graph: lower is more urgent. */
static inline int32_t cv_priority_of(const cv_sim *sim, uint32_t call) {
    return sim->calls[call].flags & CV_IN_GRAPH
               ? sim->states[call].priority
               : sim->schedule->streams.at[sim->calls[call].stream].priority;
}

/* A host runs thousands of calls ahead of its device, so a call has left the cache by its turn. The
 * attribute keeps GCC from dropping a function that has no effect. */
__attribute__((always_inline)) static inline void cv_prefetch_call(const cv_sim *sim,
                                                                   uint32_t call) {
    __builtin_prefetch(&sim->states[call]);
    __builtin_prefetch(&sim->calls[call].bytes);
    __builtin_prefetch(&sim->calls[call].kind);
    __builtin_prefetch(&sim->spans[call].returned);
    __builtin_prefetch(&sim->spans[call].unit);
}

/* The one to prefetch as this one is made. Tables by call have a spare item at their end. */
static inline uint32_t cv_call_ahead(const cv_sim *sim, uint32_t call) {
    return CV_MIN(call + 8, sim->timeline->count);
}

/* Must come before any other use of the call's state or span. */
static inline void cv_reset_call(cv_sim *sim, uint32_t call) {
    sim->states[call] = (cv_call_state){.channel = CV_NO_CHANNEL};
    sim->spans[call] = (cv_span){.ready = sim->now,
                                 .start = sim->now,
                                 .ready_by = call,
                                 .ready_cause = CV_CAUSE_ISSUE,
                                 .start_by = CV_NONE,
                                 .blocked_by = CV_NONE,
                                 .lost_to = CV_NONE,
                                 .lost_on = CV_NO_RESOURCE,
                                 .engine = CV_NO_RESOURCE};
}

/* The call started later than it was ready, because `by` held something that it needed. */
static inline void cv_blame_start(cv_sim *sim, uint32_t call, cv_cause cause, uint32_t by) {
    sim->spans[call].start_cause = (uint8_t)cause;
    sim->spans[call].start_by = by;
}

static inline void cv_enqueue(cv_sim *sim, cv_queue *queue, uint32_t call) {
    *(queue->length++ ? &sim->states[queue->tail].next : &queue->head) = call;
    queue->tail = call;
}

static inline uint32_t cv_dequeue(cv_sim *sim, cv_queue *queue) {
    assert(queue->length > 0);
    const uint32_t call = queue->head;
    queue->head = sim->states[call].next;
    cv_prefetch_call(sim, queue->head);
    queue->length--;
    return call;
}

#endif
