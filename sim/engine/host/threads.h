/* The state of threads and of their processes, and how other parts wake a thread. calls.h runs
 * them.
 *
 * A thread is always in one of three conditions: it runs, it has exactly one alarm set, or it is
 * blocked and exactly one part will wake it. */
#ifndef CEVAL_SIM_ENGINE_HOST_THREADS_H
#define CEVAL_SIM_ENGINE_HOST_THREADS_H

#include "sim/engine/behaviour.h"
#include "sim/engine/device/device.h"

/* What the threads of one process share. */
typedef struct {
    uint32_t in_driver;      /* how many of them are paying for a call */
    uint32_t last_in_driver; /* the latest such call plus one, or 0 */
    uint32_t lock_holder;    /* a call plus one, or 0: see driver_lock.h */
    cv_time locked_time;     /* that it will spend */
    cv_queue locked_out;
    cv_queue callbacks; /* one thread runs them all; the head is running */
    cv_time last_callback_end;
} cv_process;

struct cv_thread_state {
    uint32_t call;      /* that it is in; past the last call once it has finished */
    uint32_t last_call; /* that it returned from last, or CV_NONE */
    cv_thread_action *resume;
    cv_time began, issued; /* its call: before and after the cost */
    cv_process *process;
    int64_t displaced; /* bytes that it has passed through its cache: see cold_calls.h */
    struct cv_last_use *last_uses;
    uint32_t part; /* that it runs on */
    bool on_device, in_call, in_driver;
};

struct cv_host {
    cv_thread_state *threads;
    uint32_t *next_call; /* by call: its thread's next; NULL when there is one thread */
    uint8_t *last_unit;  /* by stream: of the latest operation called for */
};

/* Sets each thread at its first call, with an alarm at time 0. */
bool cv_host_open(cv_sim *sim);
void cv_host_close(cv_sim *sim);

static inline cv_thread_state *cv_thread_of(const cv_sim *sim, uint32_t call) {
    return &sim->host->threads[sim->calls[call].thread];
}

static inline bool cv_thread_finished(const cv_sim *sim, const cv_thread_state *thread) {
    return thread->call >= sim->timeline->count;
}

/* The thread that is in `call` goes on at `time`. */
static inline void cv_wake_caller(cv_sim *sim, uint32_t call, cv_time time) {
    cv_set_alarm(sim, time, CV_ALARM_THREAD, sim->calls[call].thread);
}
/* The same, no sooner than now, noting that the call waited for `by`. */
void cv_unblock(cv_sim *sim, uint32_t call, cv_cause cause, uint32_t by, cv_time time);

/* When the thread learns that the call `done` has ended. */
cv_time cv_seen_at(const cv_sim *sim, const cv_thread_state *thread, uint32_t done);
/* How much longer than usual a poll or a move takes just now; nothing for a thread on a host. */
cv_time cv_thread_link_delay(const cv_sim *sim, const cv_thread_state *thread);

#endif
