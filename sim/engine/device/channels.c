#include "sim/engine/device/channels.h"

#include "model/rules/engines.h"
#include "sim/engine/host/staging.h"

#include <string.h>

enum { COPY_UNITS = 3 };
static_assert((COPY_UNITS + 1) * CV_MOST_QUEUES < CV_NO_CHANNEL, "a channel's number is one byte");

/* The copy engines that serve a run of channels. */
typedef struct {
    uint32_t first_channel, channel_count, current;
    uint32_t idle; /* a bit for each engine */
    uint16_t first_resource;
    cv_arbitration arbitration;
    uint32_t last; /* the copy that an engine finished last */
    cv_time last_end;
} engine_group;

typedef struct {
    cv_queue queue;
    cv_queue blocked;   /* calls whose threads wait for room */
    uint32_t pending;   /* issued and unfinished */
    uint32_t last;      /* the call that left the queue last */
    uint32_t user;      /* the stream that was last given it */
    uint32_t last_use;  /* when that was, as the device's count of `uses` */
    int64_t head_moved; /* of a pageable copy, which goes piece by piece */
    bool in_service;
    engine_group *engines; /* NULL for a compute channel */
} channel_state;

struct cv_channels {
    channel_state *at;
    uint32_t count, uses;
    struct {
        uint32_t first, count;
    } of_unit[CV_DEVICE_UNITS];
    engine_group groups[COPY_UNITS];
    double duty[CV_DEVICE_UNITS];
};

struct cv_stream_channels {
    uint8_t of_unit[CV_DEVICE_UNITS]; /* CV_NO_CHANNEL at first */
};

bool cv_channels_open(cv_sim *sim) {
    const uint32_t streams = sim->schedule->streams.count;
    return cv_sim_allocate(sim, sim->stream_channels, streams) &&
           memset(sim->stream_channels, CV_NO_CHANNEL, streams * sizeof *sim->stream_channels);
}

/* The engines serve the unit `first`, and also `second` if that differs. */
static bool add_engines(cv_sim *sim, const cv_device *device, cv_unit first, cv_unit second,
                        const char *purpose) {
    struct cv_channels *channels = device->channels;
    engine_group *engines = &channels->groups[first - CV_UNIT_UPLOAD];
    const cv_arbitration arbitration = (cv_arbitration)device->value[CV_SET_ARBITRATION];
    const bool one_queue = arbitration == CV_ARBITRATE_ISSUE_ORDER;
    const uint32_t each = one_queue ? 1 : (uint32_t)device->value[CV_SET_COPY_CHANNELS],
                   count = cv_engine_count(device->value, first);
    *engines = (engine_group){.first_channel = channels->count,
                              .channel_count = one_queue || first == second ? each : 2 * each,
                              .idle = (1U << count) - 1,
                              .arbitration = arbitration,
                              .last = CV_NONE,
                              .last_end = -1,
                              .first_resource = (uint16_t)sim->timeline->resources.count};
    channels->count += engines->channel_count;
    channels->of_unit[first].first = engines->first_channel;
    channels->of_unit[second].first = channels->count - each;
    channels->of_unit[first].count = channels->of_unit[second].count = each;
    for (uint32_t i = engines->first_channel; i < channels->count; i++)
        channels->at[i].engines = engines;
    const char *name = sim->machine->parts.at[device->part].name;
    for (uint32_t i = 0; i < count; i++)
        if (cv_fabric_add(sim->fabric, CV_RESOURCE_ENGINE, device->part, 0,
                          count > 1 ? "%s %s engine %u" : "%s %s engine", name, purpose,
                          i + 1) == CV_NO_RESOURCE)
            return cv_sim_out_of_memory(sim);
    return true;
}

/* The nth channel in one of the orders that keep the first in place: `order` is a Lehmer code. */
static uint32_t shuffled(uint32_t nth, uint32_t count, uint32_t order) {
    uint32_t channels[CV_MOST_QUEUES];
    for (uint32_t i = 0; i < CV_MOST_QUEUES; i++)
        channels[i] = i;
    for (uint32_t i = 1; i <= nth && i < count; order /= count - i++) {
        const uint32_t other = i + order % (count - i), held = channels[i];
        channels[i] = channels[other];
        channels[other] = held;
    }
    return channels[nth];
}

/* Earlier work has left the channels in some order of use, in which streams then get them. */
static void set_past_uses(const cv_sim *sim, const cv_device *device) {
    struct cv_channels *channels = device->channels;
    const uint32_t order = device->value[CV_SET_CHANNEL_ORDER_VARIES] != 0
                               ? sim->premises.channel_order
                               : (uint32_t)device->value[CV_SET_CHANNEL_ORDER],
                   orders[CV_DEVICE_UNITS] = {[CV_UNIT_UPLOAD] = order,
                                              [CV_UNIT_DOWNLOAD] =
                                                  (CV_CHANNEL_ORDERS - order) % CV_CHANNEL_ORDERS};
    for (int unit = 0; unit < CV_DEVICE_UNITS; unit++)
        for (uint32_t i = 0, count = channels->of_unit[unit].count; i < count; i++)
            channels->at[channels->of_unit[unit].first + shuffled(i, count, orders[unit])]
                .last_use = ++channels->uses;
}

static bool add_copy_engines(cv_sim *sim, const cv_device *device) {
    if (cv_engines_serving(device->value, CV_UNIT_DOWNLOAD) == CV_UNIT_UPLOAD)
        return add_engines(sim, device, CV_UNIT_UPLOAD, CV_UNIT_DOWNLOAD, "copy");
    const bool has_peers = cv_machine_nth(sim->machine, CV_PART_GPU, 1) != CV_NONE;
    return add_engines(sim, device, CV_UNIT_UPLOAD, CV_UNIT_UPLOAD, "upload") &&
           add_engines(sim, device, CV_UNIT_DOWNLOAD, CV_UNIT_DOWNLOAD, "download") &&
           (!cv_has_peer_engine(device->value) || !has_peers ||
            add_engines(sim, device, CV_UNIT_PEER, CV_UNIT_PEER, "peer"));
}

bool cv_add_channels(cv_sim *sim, cv_device *device) {
    const uint32_t compute = (uint32_t)device->value[CV_SET_COMPUTE_CHANNELS],
                   most = compute + COPY_UNITS * (uint32_t)device->value[CV_SET_COPY_CHANNELS];
    if (!cv_sim_allocate(sim, device->channels, 1) ||
        !cv_sim_allocate(sim, device->channels->at, most))
        return false;
    device->channels->count = device->channels->of_unit[CV_UNIT_COMPUTE].count = compute;
    for (uint32_t i = 0; i < most; i++)
        device->channels->at[i].last = CV_NONE;
    if (!add_copy_engines(sim, device))
        return false;
    set_past_uses(sim, device);
    return true;
}

bool cv_has_channels(const cv_device *device, cv_unit unit) {
    return device->channels->of_unit[unit].count;
}

/* The least recently used channel of the idle ones, or of all if none is idle. */
static uint8_t assign_channel(const struct cv_channels *channels, cv_unit unit) {
    const channel_state *const first = &channels->at[channels->of_unit[unit].first], *best = first;
    assert(channels->of_unit[unit].count > 0);
    for (const channel_state *at = first + 1; at < first + channels->of_unit[unit].count; at++)
        if (!at->pending != !best->pending ? !at->pending : at->last_use < best->last_use)
            best = at;
    return (uint8_t)(best - channels->at);
}

/* A stream keeps its channel until another has used it. */
void cv_choose_channel(cv_sim *sim, uint32_t call, uint32_t stream, cv_unit unit) {
    if (unit == CV_UNIT_NONE || unit == CV_UNIT_HOST || sim->states[call].channel != CV_NO_CHANNEL)
        return;
    const cv_device *device = cv_device_of(sim, call);
    struct cv_stream_channels *own = &sim->stream_channels[stream];
    if (own->of_unit[unit] == CV_NO_CHANNEL ||
        device->channels->at[own->of_unit[unit]].user != stream)
        own->of_unit[unit] = assign_channel(device->channels, unit);
    device->channels->at[own->of_unit[unit]].user = stream;
    device->channels->at[own->of_unit[unit]].last_use = ++device->channels->uses;
    sim->states[call].channel = own->of_unit[unit];
}

void cv_pass_channel_on(cv_sim *sim, uint32_t from, uint32_t to) {
    sim->states[to].channel = sim->states[from].channel;
    sim->states[from].channel = CV_NO_CHANNEL;
}

static channel_state *channel_of(const cv_sim *sim, uint32_t call) {
    return &cv_device_of(sim, call)->channels->at[sim->states[call].channel];
}

bool cv_heads_channel_since(const cv_sim *sim, uint32_t call, cv_time time) {
    const channel_state *channel = channel_of(sim, call);
    if (channel->queue.length && channel->queue.head != call)
        return false;
    if (channel->last == CV_NONE)
        return true;
    const cv_span *last = &sim->spans[channel->last];
    const cv_progress progress = sim->states[channel->last].progress;
    return channel->engines ? progress == CV_DONE && last->end <= time
                            : progress != CV_READY && last->start <= time;
}

bool cv_channel_has_room(cv_sim *sim, uint32_t call) {
    if (sim->states[call].channel == CV_NO_CHANNEL ||
        channel_of(sim, call)->pending < cv_device_of(sim, call)->value[CV_SET_QUEUE_DEPTH])
        return true;
    cv_enqueue(sim, &channel_of(sim, call)->blocked, call);
    return false;
}

void cv_enter_channel(cv_sim *sim, uint32_t call, bool queued) {
    if (sim->states[call].channel == CV_NO_CHANNEL)
        return;
    channel_state *channel = channel_of(sim, call);
    channel->pending++;
    if (queued)
        cv_enqueue(sim, &channel->queue, call);
}

void cv_leave_channel(cv_sim *sim, uint32_t call) {
    channel_state *channel = channel_of(sim, call);
    assert(channel->pending > 0);
    channel->pending--;
    while (channel->blocked.length)
        cv_unblock(sim, cv_dequeue(sim, &channel->blocked), CV_CAUSE_QUEUE_FULL, call, sim->now);
}

static void serve_compute(cv_sim *sim, channel_state *channel) {
    while (channel->queue.length && sim->states[channel->queue.head].progress == CV_READY) {
        const uint32_t call = cv_dequeue(sim, &channel->queue);
        if (sim->spans[call].ready < sim->now)
            cv_blame_start(sim, call, CV_CAUSE_CHANNEL, channel->last);
        channel->last = call;
        cv_behaviour_of(sim, call)->start(sim, call);
    }
}

/* The bytes that an engine could take from the channel now; -1 if it has nothing. */
static inline int64_t offer(const cv_sim *sim, const channel_state *channel) {
    const uint32_t call = channel->queue.head;
    if (!channel->queue.length || sim->states[call].progress == CV_WAITING || channel->in_service)
        return -1;
    return cv_is_staged(sim, call) ? cv_staged_piece(sim, call, channel->head_moved)
                                   : sim->calls[call].bytes;
}

static channel_state *arbitrate(const cv_sim *sim, const cv_device *device,
                                const engine_group *engines) {
    channel_state *const channels = &device->channels->at[engines->first_channel], *best = NULL;
    uint32_t at = engines->current + (engines->arbitration == CV_ARBITRATE_CYCLE);
    for (uint32_t tried = 0; tried < engines->channel_count; tried++, at++) {
        at = at == engines->channel_count ? 0 : at;
        if (offer(sim, &channels[at]) < 0 ||
            (best &&
             sim->spans[best->queue.head].ready <= sim->spans[channels[at].queue.head].ready))
            continue;
        best = &channels[at];
        if (engines->arbitration != CV_ARBITRATE_FIRST_READY)
            break;
    }
    return best;
}

CV_SELDOM static bool had_other_choice(const cv_sim *sim, const cv_device *device,
                                       const engine_group *engines) {
    for (uint32_t i = 0; i < engines->channel_count; i++)
        if (i != engines->current &&
            offer(sim, &device->channels->at[engines->first_channel + i]) >= 0)
            return true;
    return false;
}

/* A copy that stood behind one that was not ready is the channel's doing, though an engine ran
 * that one last. */
static void explain_late_copy(cv_sim *sim, const channel_state *channel, uint32_t call) {
    const cv_time ready = sim->spans[call].ready;
    if (ready >= sim->now)
        return;
    const bool stood_behind = channel->last != CV_NONE &&
                              2 * (sim->spans[channel->last].ready - ready) > sim->now - ready;
    if (!stood_behind && channel->engines->last_end == sim->now)
        cv_blame_start(sim, call, CV_CAUSE_ENGINE, channel->engines->last);
    else if (!stood_behind && cv_is_staged(sim, call))
        cv_blame_start(sim, call, CV_CAUSE_STAGING, call);
    else
        cv_blame_start(sim, call, CV_CAUSE_CHANNEL, channel->last);
}

/* An idle engine has already turned to a copy that was only waiting for other work. */
static bool is_awaited(const cv_sim *sim, const engine_group *engines, uint32_t call) {
    return engines->last_end != sim->now && sim->spans[call].ready_cause != CV_CAUSE_ISSUE;
}

static void take_piece(cv_sim *sim, const cv_device *device, channel_state *channel,
                       int64_t bytes) {
    engine_group *engines = channel->engines;
    const uint32_t call = channel->queue.head, engine = (uint32_t)__builtin_ctz(engines->idle),
                   number = (uint32_t)(channel - device->channels->at) - engines->first_channel;
    const bool turns = number != engines->current;
    engines->current = number;
    engines->idle &= engines->idle - 1;
    if (sim->states[call].progress == CV_READY) {
        explain_late_copy(sim, channel, call);
        sim->spans[call].engine = (uint16_t)(engines->first_resource + engine);
    }
    const bool last = (channel->head_moved += bytes) == sim->calls[call].bytes;
    channel->in_service = !last || engines->arbitration != CV_ARBITRATE_ISSUE_ORDER;
    if (last) {
        channel->last = cv_dequeue(sim, &channel->queue);
        channel->head_moved = 0;
    }
    cv_behaviour_of(sim, call)->start_piece(sim, call,
                                            (cv_piece){bytes, engine, last,
                                                       turns && !is_awaited(sim, engines, call),
                                                       engines->last_end == sim->now});
}

/* Of copies that one event releases, a sticky engine first sees that in the channel where it is. */
static bool yields_to_current(const cv_sim *sim, const channel_state *channel, uint32_t call) {
    const engine_group *engines = channel->engines;
    const channel_state *current =
        &cv_device_of(sim, call)->channels->at[engines->first_channel + engines->current];
    const uint32_t rival = current->queue.head;
    if (current == channel || !current->queue.length || channel->queue.head != call ||
        engines->arbitration != CV_ARBITRATE_STICKY || engines->idle & (engines->idle - 1) ||
        sim->states[rival].progress != CV_WAITING || !sim->states[rival].is_due)
        return false;
    const cv_span *own = &sim->spans[call], *other = &sim->spans[rival];
    return own->ready == sim->now && own->ready_by != call && other->ready_by != rival &&
           !cv_is_staged(sim, rival) &&
           sim->spans[own->ready_by].end == sim->spans[other->ready_by].end;
}

/* An engine is idle only while no other channel has anything for it, or its own is about to. */
void cv_serve_channel(cv_sim *sim, uint32_t call) {
    channel_state *channel = channel_of(sim, call);
    if (!channel->engines) {
        serve_compute(sim, channel);
        return;
    }
    if (channel->engines->idle && yields_to_current(sim, channel, call))
        return;
    for (int64_t bytes;
         channel->engines->idle && !sim->failed && (bytes = offer(sim, channel)) >= 0;)
        take_piece(sim, cv_device_of(sim, call), channel, bytes);
}

uint32_t cv_download_in_the_way(const cv_sim *sim, const cv_device *device) {
    const struct cv_channels *channels = device->channels;
    const engine_group *engines = channels->at[channels->of_unit[CV_UNIT_DOWNLOAD].first].engines;
    const uint32_t call = channels->at[engines->first_channel + engines->current].last;
    return !engines->idle && call != CV_NONE && sim->states[call].progress == CV_STARTED &&
                   sim->spans[call].unit == CV_UNIT_DOWNLOAD
               ? call
               : CV_NONE;
}

double *cv_engine_duty(const cv_device *device, cv_unit unit) {
    return &device->channels->duty[unit];
}

void cv_release_engine(cv_sim *sim, uint32_t call, uint32_t engine, cv_time began, cv_time lost) {
    cv_resource *resource =
        &sim->timeline->resources.at[channel_of(sim, call)->engines->first_resource + engine];
    resource->busy += sim->now - began;
    resource->demand += CV_MAX(0, sim->now - began - lost);
    *cv_engine_duty(cv_device_of(sim, call), sim->spans[call].unit) = 0;
}

void cv_engine_goes_on(cv_sim *sim, uint32_t call, uint32_t engine, bool last_piece) {
    const cv_device *device = cv_device_of(sim, call);
    channel_state *channel = channel_of(sim, call);
    engine_group *engines = channel->engines;
    assert(!(engines->idle >> engine & 1));
    if (!last_piece || engines->arbitration != CV_ARBITRATE_ISSUE_ORDER)
        channel->in_service = false;
    engines->idle |= 1U << engine;
    engines->last = call;
    engines->last_end = sim->now;
    while (engines->idle && !sim->failed && (channel = arbitrate(sim, device, engines))) {
        const uint32_t before = engines->current;
        take_piece(sim, device, channel, offer(sim, channel));
        if (!sim->relied_on.channel_order && engines->current != before &&
            device->value[CV_SET_CHANNEL_ORDER_VARIES] != 0)
            sim->relied_on.channel_order = had_other_choice(sim, device, engines);
    }
}
