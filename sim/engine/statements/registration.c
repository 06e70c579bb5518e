/* register and unregister: pinning memory that the program has already. Both hold the driver's
 * lock, and unregistering first waits for GPU 0, which may still be using the memory. */
#include "sim/engine/device/layout.h"
#include "sim/engine/host/cold_calls.h"
#include "sim/engine/host/driver_lock.h"

static bool open_registrations(cv_sim *sim) {
    return (sim->statement_state[CV_REGISTER] =
                cv_sim_table(sim, sim->schedule->buffers.count, sizeof(int64_t)));
}

/* Of the call's buffer: its registered bytes plus one, or 0. */
static int64_t *registered(const cv_sim *sim, uint32_t call) {
    return (int64_t *)sim->statement_state[CV_REGISTER] + sim->calls[call].object;
}

/* A profile that knows nothing of registration has it cost what allocating pinned memory does. */
static double host_setting(const cv_part *host, cv_setting own, cv_setting otherwise) {
    return host->value[host->origin[own].provenance == CV_UNSET ? otherwise : own];
}

static double registration_cost(cv_sim *sim, uint32_t call) {
    const cv_part *host = &sim->machine->parts.at[cv_machine_nth(sim->machine, CV_PART_HOST, 0)];
    const double cold = cv_cold_system_call_factor(sim, call, host->value);
    if (sim->calls[call].kind == CV_REGISTER)
        return cold * host_setting(host, CV_SET_REGISTER_COST, CV_SET_PIN_COST) +
               (double)sim->calls[call].bytes /
                   host_setting(host, CV_SET_REGISTER_RATE, CV_SET_PIN_RATE);
    return cold * host_setting(host, CV_SET_UNREGISTER_COST, CV_SET_UNPIN_COST) +
           (double)(*registered(sim, call) - 1) /
               host_setting(host, CV_SET_UNREGISTER_RATE, CV_SET_UNPIN_RATE);
}

/* The cost is paid under the lock. */
static cv_time time_before_lock(cv_sim *sim, uint32_t call) {
    (void)sim, (void)call;
    return 0;
}

static bool issue_registration(cv_sim *sim, cv_thread_state *thread) {
    const cv_call *call = &sim->calls[thread->call];
    if (cv_is_locked_out(sim, thread)) {
        thread->resume = issue_registration;
        return false;
    }
    const bool registers = call->kind == CV_REGISTER;
    if (registers == (*registered(sim, thread->call) != 0))
        return cv_sim_fail(sim, call->line,
                           registers ? "%s is already registered" : "%s is not registered here",
                           cv_name_text(sim->schedule->buffers.at[call->object].name).text);
    const double cost = registration_cost(sim, thread->call);
    const cv_device *drained = registers ? NULL : cv_device_at(sim, CV_PLACE_GPU0);
    *registered(sim, thread->call) = registers ? call->bytes + 1 : 0;
    return !sim->failed && cv_hold_driver(sim, thread, drained, cost);
}

const cv_behaviour CV_BEHAVIOUR(REGISTER) = {.open = open_registrations,
                                             .thread_time = time_before_lock,
                                             .cost = registration_cost,
                                             .issue = issue_registration};
const cv_behaviour CV_BEHAVIOUR(UNREGISTER) = {
    .thread_time = time_before_lock, .cost = registration_cost, .issue = issue_registration};
