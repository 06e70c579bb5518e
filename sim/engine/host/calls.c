#include "sim/engine/host/calls.h"

#include "sim/engine/host/cold_calls.h"
#include "sim/engine/host/driver_lock.h"
#include "sim/engine/order/streams.h"

static double switch_cost(cv_sim *sim, uint32_t call) {
    const uint8_t unit = sim->spans[call].unit;
    if (unit == CV_UNIT_NONE || sim->calls[call].stream == CV_NONE)
        return 0;
    uint8_t *last = &sim->host->last_unit[sim->calls[call].stream];
    const bool switches = unit != *last;
    *last = unit;
    return switches ? cv_device_of(sim, call)->value[CV_SET_SWITCH_COST] : 0;
}

/* What a call of that cost takes beside the process's other threads. It queues with those that are
 * in the driver. If none is, it fetches the driver's state from the core that used it last. */
static double enter_driver(cv_sim *sim, cv_thread_state *thread, const double *host, double cost) {
    cv_process *process = thread->process;
    const uint32_t others = process->in_driver++, last = process->last_in_driver;
    thread->in_driver = true;
    process->last_in_driver = thread->call + 1;
    if (!others)
        return cost +
               (last && cv_thread_of(sim, last - 1) != thread ? host[CV_SET_HANDOVER_COST] : 0);
    if (host[CV_SET_DRIVER_LOCK] > 0) {
        sim->spans[thread->call].blocked_cause = CV_CAUSE_DRIVER_LOCK;
        sim->spans[thread->call].blocked_by = last - 1;
    }
    return cost * (1 + host[CV_SET_DRIVER_LOCK] * others);
}

static cv_time cost_of_call(cv_sim *sim, cv_thread_state *thread) {
    const uint32_t index = thread->call;
    const cv_call *call = &sim->calls[index];
    const cv_behaviour *behaviour = cv_behaviour_of(sim, index);
    const cv_time own_time = behaviour->thread_time ? behaviour->thread_time(sim, index) : CV_NEVER;
    if (own_time != CV_NEVER)
        return own_time;
    const cv_detail *detail = cv_detail_at(sim, index);
    if (detail->has_cost)
        return detail->cost;
    const double *own = sim->machine->parts.at[thread->part].value;
    if (thread->on_device)
        return call->stream != CV_NONE && cv_is_operation(call)
                   ? cv_ticks(own[CV_SET_SEQUENCER_COST])
                   : 0;
    double cost = (behaviour->cost ? behaviour->cost(sim, index) : 0) + switch_cost(sim, index);
    if (cost == 0)
        return 0;
    if (thread->displaced)
        cost += cv_cold_call_cost(sim, thread);
    return cv_ticks(sim->host->next_call ? enter_driver(sim, thread, own, cost) : cost) +
           cv_jitter(sim, (cv_time)own[CV_SET_CALL_JITTER]);
}

static bool issue_call(cv_sim *sim, cv_thread_state *thread) {
    const cv_behaviour *behaviour = cv_behaviour_of(sim, thread->call);
    thread->issued = sim->now;
    if (thread->in_driver) {
        thread->process->in_driver--;
        thread->in_driver = false;
    }
    if (behaviour->issue)
        return behaviour->issue(sim, thread);
    return sim->calls[thread->call].stream == CV_NONE || cv_enter_stream(sim, thread);
}

static bool is_quiet_until(cv_sim *sim, cv_time time) {
    if (time >= cv_agenda_next(&sim->agenda))
        return false;
    if (sim->flows->changed && time == sim->now)
        return false; /* more may change before time moves on */
    if (sim->flows->changed && !cv_flows_settle(sim->flows, sim->now))
        return cv_sim_out_of_memory(sim);
    return time < sim->flows->next_end;
}

/* Skips the agenda when nothing else can happen before the call's cost is paid. */
static inline bool pay_for_call(cv_sim *sim, cv_thread_state *thread) {
    const cv_time paid = sim->now + cost_of_call(sim, thread);
    if (sim->failed)
        return false;
    if (paid <= CV_LIMIT_MAKESPAN && is_quiet_until(sim, paid)) {
        sim->now = paid;
        return issue_call(sim, thread);
    }
    thread->resume = issue_call;
    cv_wake_caller(sim, thread->call, paid);
    return false;
}

/* A first launch loads its module under the driver's lock, once the device is idle. */
static CV_SELDOM bool begin_at_lock(cv_sim *sim, cv_thread_state *thread) {
    if (cv_is_locked_out(sim, thread)) {
        thread->resume = begin_at_lock;
        return false;
    }
    if (!(sim->calls[thread->call].flags & CV_FIRST_LAUNCH))
        return pay_for_call(sim, thread);
    const cv_device *device = cv_device_of(sim, thread->call);
    return cv_hold_driver(sim, thread, device, device->value[CV_SET_MODULE_LOAD_COST]);
}

static bool begin_call(cv_sim *sim, cv_thread_state *thread) {
    thread->in_call = true;
    cv_prefetch_call(sim, cv_call_ahead(sim, thread->call));
    cv_reset_call(sim, thread->call);
    cv_assign_unit(sim, thread->call);
    if (thread->process->lock_holder || (sim->calls[thread->call].flags & CV_FIRST_LAUNCH))
        return begin_at_lock(sim, thread);
    return pay_for_call(sim, thread);
}

static void return_from_call(cv_sim *sim, cv_thread_state *thread) {
    const uint32_t call = thread->call;
    assert(!thread->in_driver && !thread->resume);
    sim->spans[call].returned = sim->now;
    if (sim->states[call].progress == CV_UNISSUED)
        sim->spans[call].end = sim->now;
    thread->last_call = call;
    thread->call = sim->host->next_call ? sim->host->next_call[call] : call + 1;
    thread->began = sim->now;
    thread->in_call = false;
}

void cv_run_thread(cv_sim *sim, uint32_t thread_index) {
    cv_thread_state *thread = &sim->host->threads[thread_index];
    cv_thread_action *const resume = thread->resume;
    thread->resume = NULL;
    if (resume && !resume(sim, thread))
        return;
    do {
        if (sim->failed)
            return;
        if (thread->in_call)
            return_from_call(sim, thread);
    } while (!cv_thread_finished(sim, thread) && begin_call(sim, thread));
}
