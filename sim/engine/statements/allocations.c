/* alloc and free. In a stream they are cheap, and pass through it. Without one, allocating does not
 * wait for the device to finish, and freeing does, unless the memory was allocated in a stream. */
#include "model/rules/allocation.h"
#include "sim/engine/device/caches.h"
#include "sim/engine/device/channels.h"
#include "sim/engine/device/layout.h"
#include "sim/engine/device/memory.h"
#include "sim/engine/host/cold_calls.h"
#include "sim/engine/order/dependencies.h"
#include "sim/engine/order/streams.h"

typedef struct {
    bool has_allocated;
    uint32_t mapped_by;     /* the call that last got device memory from the system, plus one */
    int64_t in_granules[2]; /* bytes in allocations below a granule: device, pinned */
} device_allocator;

static bool open_allocators(cv_sim *sim) {
    return (sim->statement_state[CV_ALLOC] =
                cv_sim_table(sim, sim->machine->parts.count, sizeof(device_allocator)));
}

static bool open_allocations(cv_sim *sim) {
    return (sim->statement_state[CV_FREE] =
                cv_sim_table(sim, sim->schedule->buffers.count, sizeof(const cv_call *)));
}

/* Of the call's buffer; NULL before the first. */
static const cv_call **latest_allocation(const cv_sim *sim, uint32_t call) {
    return (const cv_call **)sim->statement_state[CV_FREE] + sim->calls[call].object;
}

static bool synchronizes(const cv_sim *sim, uint32_t release) {
    return cv_free_synchronizes(&sim->calls[release], *latest_allocation(sim, release));
}

static const cv_buffer *buffer_of(const cv_sim *sim, uint32_t call) {
    return &sim->schedule->buffers.at[sim->calls[call].object];
}

/* What must be got from the system, or given back, once small allocations have shared granules.
 * Larger ones take whole granules of device memory, but only their own pages of the host's. */
static double bytes_mapped(int64_t *in_granules, double granule, int64_t bytes, bool allocating,
                           bool pinned) {
    if ((double)bytes >= granule)
        return granule > 0 && !pinned ? ceil((double)bytes / granule) * granule : (double)bytes;
    const double before = ceil((double)*in_granules / granule);
    *in_granules = CV_MAX(0, *in_granules + (allocating ? bytes : -bytes));
    return fabs(ceil((double)*in_granules / granule) - before) * granule;
}

static double mapping_cost(cv_sim *sim, uint32_t call, int64_t size, bool allocating) {
    const cv_buffer *buffer = buffer_of(sim, call);
    const cv_device *device = cv_device_at(sim, buffer->place);
    if (!device)
        return 0;
    device_allocator *allocator = (device_allocator *)sim->statement_state[CV_ALLOC] + device->part;
    const double bytes =
        bytes_mapped(&allocator->in_granules[buffer->pinned], device->value[CV_SET_ALLOC_GRANULE],
                     size, allocating, buffer->pinned);
    if (bytes == 0 && size)
        return device->value[CV_SET_STREAM_ALLOC_COST];
    if (buffer->pinned)
        return cv_pinning_cost(device->host_value, bytes, allocating,
                               allocating ? cv_take_warm_pages(sim, device->host_value) : 0);
    const double first = allocator->has_allocated ? 0 : device->value[CV_SET_FIRST_ALLOC_COST];
    allocator->has_allocated = true;
    allocator->mapped_by = call + 1;
    return first +
           device->value[allocating ? CV_SET_ALLOC_COST : CV_SET_FREE_COST] *
               cv_cold_system_call_factor(sim, call, device->host_value) +
           bytes / device->value[allocating ? CV_SET_ALLOC_RATE : CV_SET_FREE_RATE];
}

static double in_stream_cost(cv_sim *sim, uint32_t call) {
    return cv_device_of(sim, call)->value[CV_SET_STREAM_ALLOC_COST];
}

static double alloc_cost(cv_sim *sim, uint32_t call) {
    return sim->calls[call].stream == CV_NONE
               ? mapping_cost(sim, call, sim->calls[call].bytes, true)
               : in_stream_cost(sim, call);
}

/* New device memory is made ready by the engine that also runs downloads. */
static bool waits_for_engine(cv_sim *sim, uint32_t call) {
    const cv_device *device = cv_device_at(sim, buffer_of(sim, call)->place);
    if (!device || device->value[CV_SET_ALLOC_NEEDS_ENGINE] == 0)
        return false;
    const device_allocator *allocators = sim->statement_state[CV_ALLOC];
    const uint32_t download = cv_download_in_the_way(sim, device);
    if (allocators[device->part].mapped_by != call + 1 || download == CV_NONE)
        return false;
    cv_open_thread_wait(sim, call, CV_CAUSE_ENGINE);
    cv_depend(sim, call, download, CV_CAUSE_STREAM);
    cv_close_dependencies(sim, call);
    return true;
}

static bool issue_alloc(cv_sim *sim, cv_thread_state *thread) {
    const cv_call *call = &sim->calls[thread->call];
    *latest_allocation(sim, thread->call) = call;
    if (buffer_of(sim, thread->call)->pinned) /* its pages were zeroed */
        cv_displace_driver(sim, thread->call, call->bytes);
    return cv_reserve_memory(sim, call->object, call->bytes, call->line) &&
           (call->stream == CV_NONE ? !waits_for_engine(sim, thread->call)
                                    : cv_enter_stream(sim, thread));
}

/* A free that waits pays afterwards. */
static cv_time time_before_free(cv_sim *sim, uint32_t call) {
    return synchronizes(sim, call) ? 0 : CV_NEVER;
}

static double cost_of_return_to_pool(cv_sim *sim, uint32_t call) {
    if (sim->calls[call].stream != CV_NONE)
        return in_stream_cost(sim, call);
    const cv_device *device = cv_device_at(sim, buffer_of(sim, call)->place);
    return device ? device->value[CV_SET_STREAM_ALLOC_COST] : 0;
}

static bool unmap(cv_sim *sim, cv_thread_state *thread) {
    const uint32_t call = thread->call, buffer = sim->calls[call].object;
    const cv_detail *detail = cv_detail_at(sim, call);
    const cv_time cost =
        detail->has_cost ? detail->cost
                         : cv_ticks(mapping_cost(sim, call, cv_reserved_bytes(sim, buffer), false));
    cv_release_memory(sim, buffer);
    cv_wake_caller(sim, call, sim->now + cost);
    return false;
}

static bool issue_free(cv_sim *sim, cv_thread_state *thread) {
    const uint32_t call = thread->call;
    if (!synchronizes(sim, call)) {
        cv_release_memory(sim, sim->calls[call].object);
        return sim->calls[call].stream == CV_NONE || cv_enter_stream(sim, thread);
    }
    const cv_device *device = cv_device_at(sim, buffer_of(sim, call)->place);
    if (!device)
        return false;
    thread->resume = unmap;
    cv_open_thread_wait(sim, call, CV_CAUSE_FREE);
    cv_follow_device(sim, call, device, CV_CAUSE_STREAM);
    cv_close_dependencies(sim, call);
    return false;
}

const cv_behaviour CV_BEHAVIOUR(ALLOC) = {
    .open = open_allocators, .cost = alloc_cost, .issue = issue_alloc};
const cv_behaviour CV_BEHAVIOUR(FREE) = {.open = open_allocations,
                                         .thread_time = time_before_free,
                                         .cost = cost_of_return_to_pool,
                                         .issue = issue_free};
