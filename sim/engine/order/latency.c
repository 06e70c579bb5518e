#include "sim/engine/order/latency.h"

#include "model/rules/engines.h"
#include "sim/engine/device/channels.h"
#include "sim/engine/device/pacing.h"
#include "sim/engine/host/threads.h"

double cv_callback_wake_time(const cv_sim *sim, uint32_t call) {
    const cv_process *process = cv_thread_of(sim, call)->process;
    const double *host = cv_device_of(sim, call)->host_value;
    const double drowsy =
        (double)(sim->now - process->last_callback_end) - host[CV_SET_CALLBACK_AWAKE_TIME];
    if (process->callbacks.length || drowsy < 0)
        return 0;
    return host[CV_SET_CALLBACK_WAKE_LATENCY] *
           cv_share_reached(drowsy, host[CV_SET_CALLBACK_SLEEP_TIME]);
}

/* Work on the host is done either by the thread that called for it, or by the callbacks' thread. */
CV_SELDOM static double latency_with_host(const cv_sim *sim, uint32_t before, uint32_t after) {
    const cv_device *device = cv_device_of(sim, after);
    if (sim->spans[after].unit != CV_UNIT_HOST)
        return cv_behaviour_of(sim, before)->by_caller
                   ? 0
                   : device->host_value[CV_SET_CALLBACK_RELEASE];
    if (sim->spans[before].unit == CV_UNIT_HOST)
        return 0;
    return cv_behaviour_of(sim, after)->by_caller
               ? device->value[CV_SET_SYNC_LATENCY]
               : device->host_value[CV_SET_CALLBACK_LATENCY] + cv_callback_wake_time(sim, after);
}

/* An operation that waits for another engine looks at once, and then once a period. So it starts at
 * the first look after the other's end. Where its first look is known, at the time that it reached
 * an idle channel, that gives a staircase, whose steps are blurred into ramps. The blur grows with
 * the wait, and is wide enough that no handoff is negative. Once it is a whole period, the handoff
 * takes its mean. */
static double handoff(const cv_sim *sim, uint32_t before, uint32_t after) {
    static const double blur_per_wait = 0.03;
    const double *value = cv_device_of(sim, after)->value, period = value[CV_SET_POLL_PERIOD];
    const double mean = value[CV_SET_HANDOFF_LATENCY];
    if (period == 0 || sim->states[after].channel == CV_NO_CHANNEL ||
        sim->calls[after].flags & CV_IN_GRAPH)
        return mean;
    const cv_thread_state *thread = cv_thread_of(sim, after);
    const cv_time first_look =
        (thread->call == after ? thread->issued : sim->spans[after].returned) +
        cv_submit_latency(sim, after);
    const double wait = (double)(sim->spans[before].end - first_look) + mean - period / 2,
                 blur = CV_MAX(value[CV_SET_POLL_BLUR] + blur_per_wait * CV_MAX(wait, 0),
                               period - 2 * mean);
    if (blur >= period || !cv_heads_channel_since(sim, after, first_look))
        return mean;
    const double nearest = CV_MAX(0, floor(wait / period + 0.5)),
                 missed = (wait - nearest * period) / CV_MAX(blur, 1) + 0.5,
                 start = (nearest + CV_MAX(0, CV_MIN(missed, 1))) * period;
    return CV_MAX(0, start - (double)(sim->spans[before].end - first_look));
}

cv_time cv_latency_between(const cv_sim *sim, uint32_t before, uint32_t after) {
    const cv_unit from = sim->spans[before].unit, to = sim->spans[after].unit;
    if (from == CV_UNIT_NONE || (from == to && to != CV_UNIT_COMPUTE &&
                                 sim->calls[before].stream == sim->calls[after].stream))
        return 0;
    if (cv_is_pure_delay(&sim->calls[after]))
        return 0;
    if (from == CV_UNIT_HOST || to == CV_UNIT_HOST)
        return cv_ticks(latency_with_host(sim, before, after));
    const double *value = cv_device_of(sim, after)->value;
    const cv_setting gap = cv_gap_setting(
        value, (cv_succession){from, to, sim->calls[before].kind, sim->calls[before].bytes,
                               sim->calls[after].flags & CV_IN_GRAPH,
                               cv_flags_of(sim, before) & CV_PAGEABLE});
    if (gap == CV_SET_HANDOFF_LATENCY)
        return cv_ticks(handoff(sim, before, after)) +
               (to == CV_UNIT_COMPUTE ? cv_choke_delay(sim, cv_device_of(sim, after)) : 0);
    return gap == CV_SETTING_COUNT ? 0 : cv_ticks(value[gap]);
}
