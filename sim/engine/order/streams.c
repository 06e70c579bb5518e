#include "sim/engine/order/streams.h"

#include "model/rules/engines.h"
#include "sim/engine/device/channels.h"
#include "sim/engine/device/pacing.h"
#include "sim/engine/host/threads.h"
#include "sim/engine/order/dependencies.h"
#include "sim/engine/order/latency.h"

#include <stdlib.h>

typedef struct {
    cv_indices unfinished; /* streams that may have work left */
    cv_indices unfenced;   /* blocking streams with work after the default stream's last */
    uint32_t legacy_last, barrier;
    uint32_t run_of_kernels; /* while the last operation issued is a kernel: its run plus one */
} device_order;

typedef struct {
    device_order *device;
    uint32_t last, legacy_seen;
    bool blocking, legacy;
    bool unfinished, unfenced; /* it is on its device's list of that name */
} stream_order;

struct cv_streams {
    stream_order *at;
    device_order *devices; /* by part */
    cv_indices run_ends;   /* by run of kernels: its last so far */
    uint32_t *run_of;      /* by call: its run plus one; NULL unless a device delays signals */
};

bool cv_streams_open(cv_sim *sim) {
    const cv_schedule *schedule = sim->schedule;
    if (!cv_sim_allocate(sim, sim->streams, 1) ||
        !cv_sim_allocate(sim, sim->streams->at, schedule->streams.count) ||
        !cv_sim_allocate(sim, sim->streams->devices, sim->machine->parts.count))
        return false;
    struct cv_streams *streams = sim->streams;
    for (uint32_t i = 0; i < sim->machine->parts.count; i++)
        streams->devices[i].legacy_last = streams->devices[i].barrier = CV_NONE;
    bool delays_signals = false;
    for (uint32_t i = 0; i < schedule->streams.count; i++) {
        const cv_stream *declared = &schedule->streams.at[i];
        streams->at[i] = (stream_order){.device = &streams->devices[sim->stream_devices[i]->part],
                                        .last = CV_NONE,
                                        .legacy_seen = CV_NONE,
                                        .blocking = !declared->nonblocking,
                                        .legacy = declared->role == CV_STREAM_LEGACY};
        delays_signals |= sim->stream_devices[i]->value[CV_SET_DELAYED_SIGNAL] != 0;
    }
    return !delays_signals || cv_sim_allocate(sim, streams->run_of, sim->timeline->count);
}

void cv_streams_close(cv_sim *sim) {
    if (!sim->streams)
        return;
    for (uint32_t i = 0; sim->streams->devices && i < sim->machine->parts.count; i++) {
        free(sim->streams->devices[i].unfinished.at);
        free(sim->streams->devices[i].unfenced.at);
    }
    free(sim->streams->run_ends.at);
}

uint32_t cv_last_in_stream(const cv_sim *sim, uint32_t stream) {
    return sim->streams->at[stream].last;
}

/* Drops the streams whose work no waiter could still notice. */
void cv_follow_device(cv_sim *sim, uint32_t call, const cv_device *device, cv_cause cause) {
    device_order *order = &sim->streams->devices[device->part];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < order->unfinished.count; i++) {
        stream_order *stream = &sim->streams->at[order->unfinished.at[i]];
        cv_depend(sim, call, stream->last, cause);
        stream->unfinished = sim->states[stream->last].progress != CV_DONE ||
                             sim->spans[stream->last].end + device->sync_latency > sim->now;
        if (stream->unfinished)
            order->unfinished.at[kept++] = order->unfinished.at[i];
    }
    order->unfinished.count = kept;
    if (order->barrier != call)
        cv_depend(sim, call, order->barrier, CV_CAUSE_PEER_ORDER);
}

void cv_become_barrier(cv_sim *sim, uint32_t call, const cv_device *device) {
    cv_follow_device(sim, call, device, CV_CAUSE_PEER_ORDER);
    sim->streams->devices[device->part].barrier = call;
}

void cv_follow_stream(cv_sim *sim, uint32_t call) {
    const stream_order *stream = &sim->streams->at[sim->calls[call].stream];
    const device_order *device = stream->device;
    cv_depend(sim, call, stream->last, CV_CAUSE_STREAM);
    if (stream->legacy)
        for (uint32_t i = 0; i < device->unfenced.count; i++)
            cv_depend(sim, call, sim->streams->at[device->unfenced.at[i]].last,
                      CV_CAUSE_DEFAULT_STREAM);
    else if (stream->blocking && stream->legacy_seen != device->legacy_last)
        cv_depend(sim, call, device->legacy_last, CV_CAUSE_DEFAULT_STREAM);
}

static void list_stream(cv_sim *sim, cv_indices *list, bool *listed, uint32_t stream) {
    if (!*listed && !cv_push(list, stream))
        cv_sim_out_of_memory(sim);
    *listed = true;
}

void cv_append_to_stream(cv_sim *sim, uint32_t call, uint32_t stream_index) {
    stream_order *stream = &sim->streams->at[stream_index];
    device_order *device = stream->device;
    stream->last = call;
    list_stream(sim, &device->unfinished, &stream->unfinished, stream_index);
    if (stream->legacy) {
        device->legacy_last = call;
        while (device->unfenced.count)
            sim->streams->at[device->unfenced.at[--device->unfenced.count]].unfenced = false;
    } else if (stream->blocking) {
        stream->legacy_seen = device->legacy_last;
        list_stream(sim, &device->unfenced, &stream->unfenced, stream_index);
    }
}

void cv_append_to_lane(cv_sim *sim, uint32_t node) {
    sim->streams->at[sim->calls[node].stream].last = node;
}

/* Kernels issued back to back form a run, whose end a copy that follows one of them must await. */
CV_SELDOM static void follow_delayed_signal(cv_sim *sim, uint32_t call,
                                            const stream_order *stream) {
    struct cv_streams *streams = sim->streams;
    device_order *device = stream->device;
    if (cv_device_of(sim, call)->value[CV_SET_DELAYED_SIGNAL] == 0 ||
        !cv_is_operation(&sim->calls[call]))
        return;
    if (sim->spans[call].unit != CV_UNIT_COMPUTE) {
        device->run_of_kernels = 0;
        if (stream->last != CV_NONE && streams->run_of[stream->last])
            cv_depend(sim, call, streams->run_ends.at[streams->run_of[stream->last] - 1],
                      CV_CAUSE_DELAYED_SIGNAL);
        return;
    }
    if (!device->run_of_kernels) {
        if (!cv_push(&streams->run_ends, call) && !cv_sim_out_of_memory(sim))
            return;
        device->run_of_kernels = streams->run_ends.count;
    }
    streams->run_of[call] = device->run_of_kernels;
    streams->run_ends.at[device->run_of_kernels - 1] = call;
}

cv_time cv_arrival_time(const cv_sim *sim, uint32_t call) {
    const cv_device *device = cv_device_of(sim, call);
    const bool travels =
        !cv_thread_of(sim, call)->on_device && !cv_behaviour_of(sim, call)->by_caller;
    if (!travels)
        return sim->now;
    const cv_time waking =
        sim->spans[call].unit == CV_UNIT_HOST ? cv_ticks(cv_callback_wake_time(sim, call)) : 0;
    /* An engine fetches a copy's commands only as it starts. */
    return sim->now + cv_submit_latency(sim, call) + cv_link_delay(sim, device) + waking +
           (sim->spans[call].unit == CV_UNIT_COMPUTE ? cv_choke_delay(sim, device) : 0);
}

void cv_follow_as_entering(cv_sim *sim, uint32_t call) {
    const stream_order *stream = &sim->streams->at[sim->calls[call].stream];
    const cv_behaviour *behaviour = cv_behaviour_of(sim, call);
    cv_follow_stream(sim, call);
    if (stream->device->barrier != CV_NONE)
        cv_depend(sim, call, stream->device->barrier, CV_CAUSE_PEER_ORDER);
    if (behaviour->depend)
        behaviour->depend(sim, call);
    if (sim->streams->run_of)
        follow_delayed_signal(sim, call, stream);
}

void cv_issue(cv_sim *sim, uint32_t call) {
    cv_open_dependencies(sim, call, cv_arrival_time(sim, call));
    cv_follow_as_entering(sim, call);
    cv_append_to_stream(sim, call, sim->calls[call].stream);
    cv_enter_channel(sim, call, true);
    cv_close_dependencies(sim, call);
}

bool cv_enter_stream(cv_sim *sim, cv_thread_state *thread) {
    const uint32_t call = thread->call;
    cv_choose_channel(sim, call, sim->calls[call].stream, sim->spans[call].unit);
    if (!cv_channel_has_room(sim, call)) {
        thread->resume = cv_enter_stream;
        return false;
    }
    const bool blocks = cv_blocks_until_done(sim->calls[call].kind, cv_flags_of(sim, call));
    sim->states[call].blocks_thread = blocks;
    cv_issue(sim, call);
    return !blocks;
}
