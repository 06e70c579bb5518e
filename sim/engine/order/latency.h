/* The time that passes between the end of one call and the start of work that waits for it. */
#ifndef CEVAL_SIM_ENGINE_ORDER_LATENCY_H
#define CEVAL_SIM_ENGINE_ORDER_LATENCY_H

#include "sim/engine/sim.h"

/* `after` is work in a stream. `before` has ended or passed; one that passed has taken over the
 * unit of the work that it followed. */
cv_time cv_latency_between(const cv_sim *sim, uint32_t before, uint32_t after);
/* How long the thread that will run this callback would take to wake, if it were needed now. */
double cv_callback_wake_time(const cv_sim *sim, uint32_t call);

#endif
