/* A call is quick while the driver's code and tables are in its core's cache. They leave it when
 * the thread copies or zeroes memory, and for calls that enter the operating system, with time. A
 * thread starts with every kind of call warm. */
#ifndef CEVAL_SIM_ENGINE_HOST_COLD_CALLS_H
#define CEVAL_SIM_ENGINE_HOST_COLD_CALLS_H

#include "sim/engine/host/threads.h"

/* The thread of `call` has passed these bytes through its cache. */
static inline void cv_displace_driver(const cv_sim *sim, uint32_t call, int64_t bytes) {
    cv_thread_of(sim, call)->displaced += bytes;
}

/* What the thread's call costs beyond the usual, for the bytes displaced since its last call, and
 * again for those since its last of that kind. Both are warm afterwards. */
double cv_cold_call_cost(cv_sim *sim, cv_thread_state *thread);

/* For calls that enter the operating system: how many times over the fixed cost is paid. Such a
 * call takes no cv_cold_call_cost after this. */
double cv_cold_system_call_factor(cv_sim *sim, uint32_t call, const double *host);

#endif
