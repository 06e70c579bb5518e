/* h2h, flow and move: traffic that takes no copy engine. */
#include "sim/engine/device/caches.h"
#include "sim/engine/host/cold_calls.h"
#include "sim/engine/order/dependencies.h"
#include "sim/engine/order/operations.h"
#include "sim/engine/statements/ends.h"

static void start_transfer(cv_sim *sim, uint32_t call, double cap, double delay) {
    const uint32_t task = cv_start_as_task(sim, call);
    cv_data_path *path = cv_copy_path(sim, call);
    if (task != CV_NONE && path)
        cv_run_transfer(sim, task,
                        (cv_traffic){path, (double)sim->calls[call].bytes, cv_plain_policy(cap)},
                        cv_ticks((double)path->latency + delay));
}

static void start_flow(cv_sim *sim, uint32_t call) { start_transfer(sim, call, INFINITY, 0); }

/* The call only waits for its stream, as a sync does, before the thread copies. */
static double host_copy_cost(cv_sim *sim, uint32_t call) {
    return cv_device_of(sim, call)->value[CV_SET_SYNC_COST];
}

static void start_host_copy(cv_sim *sim, uint32_t call) {
    cv_displace_driver(sim, call, sim->calls[call].bytes);
    start_transfer(sim, call, cv_host_copy_rate(sim, cv_device_of(sim, call)->host_value), 0);
}

static bool issue_move(cv_sim *sim, cv_thread_state *thread) {
    sim->states[thread->call].blocks_thread = true;
    cv_open_dependencies(sim, thread->call, sim->now);
    cv_close_dependencies(sim, thread->call);
    return false;
}

static void start_move(cv_sim *sim, uint32_t call) {
    const cv_thread_state *thread = cv_thread_of(sim, call);
    const double *value = sim->machine->parts.at[thread->part].value;
    if (sim->calls[call].flags & CV_MANAGED) {
        const uint32_t from = cv_end_or(sim, cv_detail_at(sim, call)->from, thread->part);
        if (sim->machine->parts.at[from].kind == CV_PART_GPU)
            start_transfer(sim, call, sim->machine->parts.at[from].value[CV_SET_FAULT_RATE], 0);
        else
            cv_sim_refuse(sim, sim->calls[call].line,
                          "'managed' needs from=, the GPU that has the pages");
        return;
    }
    const bool loads = cv_end_or(sim, cv_detail_at(sim, call)->from, thread->part) != thread->part;
    start_transfer(sim, call, value[loads ? CV_SET_LOAD_RATE : CV_SET_STORE_RATE],
                   value[loads ? CV_SET_LOAD_LATENCY : CV_SET_STORE_LATENCY] +
                       (double)cv_thread_link_delay(sim, thread));
}

const cv_behaviour CV_BEHAVIOUR(FLOW) = {.repeatable = true, .start = start_flow};
const cv_behaviour CV_BEHAVIOUR(H2H) = {.repeatable = true,
                                        .unit = CV_UNIT_HOST,
                                        .by_caller = true,
                                        .cost = host_copy_cost,
                                        .start = start_host_copy};
const cv_behaviour CV_BEHAVIOUR(MOVE) = {.repeatable = true,
                                         .unit = CV_UNIT_HOST,
                                         .by_caller = true,
                                         .issue = issue_move,
                                         .start = start_move};
