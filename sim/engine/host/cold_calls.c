#include "sim/engine/host/cold_calls.h"

/* When a thread last made a kind of call, and its `displaced` then. */
struct cv_last_use {
    cv_time time;
    int64_t displaced;
};

enum { ANY_KIND = CV_KIND_COUNT };

/* NULL after a failure. */
static struct cv_last_use *last_uses(cv_sim *sim, cv_thread_state *thread) {
    return thread->last_uses ? thread->last_uses
                             : cv_sim_allocate(sim, thread->last_uses, ANY_KIND + 1);
}

static double take_displaced_share(const cv_thread_state *thread, struct cv_last_use *use,
                                   const double *host) {
    const int64_t bytes = thread->displaced - use->displaced;
    use->displaced = thread->displaced;
    return bytes ? cv_share_reached((double)bytes, host[CV_SET_COLD_CALL_SIZE]) : 0;
}

double cv_cold_call_cost(cv_sim *sim, cv_thread_state *thread) {
    const double *host = sim->machine->parts.at[thread->part].value;
    struct cv_last_use *uses = last_uses(sim, thread);
    return uses ? host[CV_SET_COLD_CALL_COST] *
                      (take_displaced_share(thread, &uses[ANY_KIND], host) +
                       take_displaced_share(thread, &uses[sim->calls[thread->call].kind], host))
                : 0;
}

double cv_cold_system_call_factor(cv_sim *sim, uint32_t call, const double *host) {
    cv_thread_state *thread = cv_thread_of(sim, call);
    struct cv_last_use *uses = last_uses(sim, thread);
    if (!uses)
        return 1;
    struct cv_last_use *use = &uses[sim->calls[call].kind];
    const double cold =
        cv_share_reached((double)(sim->now - use->time), host[CV_SET_COLD_CALL_TIME]) +
        take_displaced_share(thread, use, host);
    use->time = sim->now;
    uses[ANY_KIND].displaced = thread->displaced;
    return 1 + fmin(cold, 1) * (host[CV_SET_COLD_CALL_FACTOR] - 1);
}
