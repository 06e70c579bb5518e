#include "sim/engine/device/kernels.h"

#include "model/collective/algorithm.h"
#include "model/rules/contention.h"
#include "model/rules/engines.h"
#include "model/schedule/traced.h"
#include "sim/engine/device/caches.h"
#include "sim/engine/device/memory.h"

#include <string.h>

/* What any kernel that does real work uses, at the least. */
enum { FEWEST_REGISTERS = 16 };

static bool refuse_block(cv_sim *sim, uint32_t call, const cv_device *device,
                         const cv_room *needs) {
    static const char *const nouns[] = {"blocks", "threads", "bytes of shared memory", "registers"};
    int kind = CV_ROOM_THREADS;
    while (kind < CV_ROOM_REGISTERS && needs->of[kind] <= device->sm_room.of[kind])
        kind++;
    const uint32_t reserved = cv_reserved_shared_bytes(device->value);
    if (kind == CV_ROOM_SHARED && reserved)
        return cv_sim_fail(
            sim, sim->calls[call].line,
            "a block needs %d bytes of shared memory, %u of them for the driver, but a "
            "multiprocessor of %s has %d",
            needs->of[kind], reserved, sim->machine->parts.at[device->part].name,
            device->sm_room.of[kind]);
    return cv_sim_fail(sim, sim->calls[call].line,
                       "a block needs %d %s, but a multiprocessor of %s has %d", needs->of[kind],
                       nouns[kind], sim->machine->parts.at[device->part].name,
                       device->sm_room.of[kind]);
}

static bool plan_blocks(cv_sim *sim, uint32_t call, const cv_device *device,
                        cv_kernel_plan *kernel) {
    const cv_detail *detail = cv_detail_at(sim, call);
    const cv_shape shape = cv_call_shape(sim->schedule, &sim->calls[call]);
    const bool works = sim->calls[call].bytes || detail->flops > 0;
    const uint32_t most = (uint32_t)device->sm_room.of[CV_ROOM_THREADS];
    const cv_block block = {detail->threads ? shape.threads : CV_MIN(shape.threads, most),
                            detail->registers || !works ? detail->registers : FEWEST_REGISTERS,
                            detail->shared_bytes};
    if (memcmp(&block, &kernel->block, sizeof block) != 0) {
        kernel->block = block;
        kernel->needs = cv_block_room(device->value, block);
        kernel->fitting = cv_blocks_fitting(&device->sm_room, &kernel->needs);
        kernel->carveout = cv_carveout_for(device->value, &kernel->needs, kernel->fitting);
    }
    const uint32_t room = device->sm_count * kernel->fitting;
    kernel->blocks = shape.blocks ? shape.blocks : room;
    kernel->wave_size = CV_MIN(room, kernel->blocks);
    /* A traced kernel did fit, and on a smaller GPU its program would have launched fewer. */
    if (room && room < kernel->blocks && (sim->calls[call].flags & CV_COOPERATIVE) &&
        !cv_schedule_is_traced(sim->schedule))
        return cv_sim_fail(
            sim, sim->calls[call].line,
            "a cooperative kernel's %u blocks must all be resident, but %s holds only %u",
            kernel->blocks, sim->machine->parts.at[device->part].name, room);
    return room || refuse_block(sim, call, device, &kernel->needs);
}

/* Unless the call gives their shape, NCCL's blocks leave no room beside them. */
static bool plan_collective(cv_sim *sim, uint32_t call, const cv_device *device,
                            cv_kernel_plan *kernel) {
    const cv_detail *detail = cv_detail_at(sim, call);
    kernel->needs =
        detail->threads
            ? cv_block_room(device->value,
                            (cv_block){detail->threads, detail->registers, detail->shared_bytes})
            : device->sm_room;
    const uint32_t room = device->sm_count * cv_blocks_fitting(&device->sm_room, &kernel->needs);
    kernel->blocks = kernel->wave_size =
        detail->blocks ? CV_MIN(detail->blocks, room)
                       : cv_collective_blocks(device->value, sim->calls[call].bytes);
    kernel->block = (cv_block){0};
    kernel->carveout = (cv_carveout){device->sm_room.of[CV_ROOM_SHARED], 0};
    kernel->wave_time = 0;
    return room || refuse_block(sim, call, device, &kernel->needs);
}

static bool check_math(cv_sim *sim, uint32_t call, const cv_device *device) {
    const cv_setting rate = cv_math_setting(cv_detail_at(sim, call)->demand.math);
    return rate == CV_SET_FLOPS || !isinf(device->value[rate]) ||
           cv_sim_fail(sim, sim->calls[call].line,
                       "%s has no rate for this math=; give one, such as --set %s=100TFLOP/s",
                       sim->machine->name, cv_settings[rate].name);
}

static double body_time(const cv_sim *sim, uint32_t index, const cv_device *device,
                        cv_kernel_plan *kernel) {
    const cv_call *call = &sim->calls[index];
    const double flops = cv_detail_at(sim, index)->flops;
    if (call->flags & CV_TIMED && call->kind != CV_KERNEL) {
        kernel->tail = CV_MIN(kernel->tail, call->time);
        return (double)(call->time - kernel->tail);
    }
    if (!(call->flags & CV_TIMED) && call->kind == CV_D2D)
        return cv_detail_at(sim, index)->rows * device->value[CV_SET_DEVICE_ROW_TIME];
    if (flops == 0)
        return (double)call->time;
    const double rate = cv_math_rate(device->value, cv_detail_at(sim, index)->demand.math);
    kernel->arithmetic_time = flops / rate * device->sm_count / kernel->blocks;
    if (call->flags & CV_TIMED)
        return (double)call->time;
    /* The busiest multiprocessor sets the pace. */
    const double blocks_each = ceil((double)kernel->blocks / device->sm_count);
    kernel->arithmetic_time += device->value[CV_SET_FLOPS_OVERHEAD] / blocks_each;
    kernel->is_greedy = true;
    return kernel->arithmetic_time * blocks_each;
}

typedef struct {
    cv_sim *sim;
    const cv_device *device;
    cv_kernel_plan *kernel;
    double body, longest;
    bool timed;
} traffic_plan;

/* Reads wait longer as the path fills, so blocks approach its rate along a knee, not a corner. */
double cv_blocks_sustain(const cv_block_traffic *each, uint32_t blocks) {
    const double rate = each->one.path->rate, demand = each->read_rate * blocks / rate,
                 knee = each->gpu[CV_SET_READ_KNEE];
    const double share = isinf(demand)    ? 1
                         : each->is_local ? cv_delivered_at(each->gpu, demand)
                                          : demand / pow(1 + pow(demand, knee), 1 / knee);
    return fmin(each->one.policy.cap * blocks, rate * share);
}

/* From 0 where `filled` is at `onset`, to 1 where it is at 1. */
static double ramp(double filled, double onset) {
    return fmax(0, fmin((filled - onset) / fmax(1 - onset, 1e-9), 1));
}

/* Reads choke the other direction before they crowd out their own, and writes after. A kernel
 * whose time holds its traffic back never fills the link's queues, and chokes nothing. */
static cv_flow_policy policy_of_block(const traffic_plan *plan, const cv_data_path *path,
                                      double cap, bool reads, bool fills) {
    const double *value = plan->device->value, blocks = plan->kernel->wave_size;
    if (isinf(path->flood_blocks))
        return (cv_flow_policy){cap, (float)(1 / blocks), 1, 0, 1};
    const double flood =
                     ramp(blocks / path->flood_blocks, reads ? value[CV_SET_READ_FLOOD_ONSET] : 0),
                 weight = 1 + flood * (path->flood_weight - 1),
                 choking = value[reads ? CV_SET_READ_CHOKE_BLOCKS : CV_SET_WRITE_CHOKE_BLOCKS],
                 choke = isinf(choking) ? flood
                                        : fills * ramp(blocks / choking, value[CV_SET_CHOKE_ONSET]);
    return (cv_flow_policy){cap, (float)(weight / blocks), 1, (float)choke, (float)weight};
}

static void add_traffic(traffic_plan *plan, cv_data_path *path, double bytes, cv_setting block_rate,
                        cv_setting latency) {
    cv_kernel_plan *kernel = plan->kernel;
    const double *value = plan->device->value;
    if (!path || bytes <= 0)
        return;
    if (plan->timed && plan->sim->calls[kernel->call].kind != CV_KERNEL &&
        (bytes = fmin(bytes, path->rate * plan->body)) <= 0)
        return;
    const double each = bytes / kernel->blocks;
    const bool reads = latency != CV_SETTING_COUNT;
    const bool is_local = block_rate == CV_SET_BLOCK_RATE;
    const double sustained = is_local ? cv_threads_sustain(value, kernel->needs.of[CV_ROOM_THREADS])
                                      : value[block_rate],
                 rate = plan->timed ? INFINITY : sustained,
                 cap = kernel->wave_time > 0 ? fmin(rate, each / kernel->wave_time) : rate;
    const bool fills = !isinf(path->flood_blocks) && path->rate * plan->body < bytes;
    cv_block_traffic *added = &kernel->per_block[kernel->traffic_count++];
    *added = (cv_block_traffic){{path, each, policy_of_block(plan, path, cap, reads, fills)},
                                reads ? rate : INFINITY,
                                value,
                                is_local};
    kernel->fills_link |= fills;
    kernel->moves_memory |= is_local;
    if (!plan->timed && reads)
        kernel->delay = CV_MAX(kernel->delay, cv_ticks(value[latency]) + path->latency);
    const uint32_t rest = kernel->blocks % kernel->wave_size;
    const double alone =
        each * (kernel->blocks - rest) / cv_blocks_sustain(added, kernel->wave_size) +
        (rest ? each * rest / cv_blocks_sustain(added, rest) : 0);
    plan->longest = fmax(plan->longest, alone);
}

static void add_far_traffic(traffic_plan *plan, uint32_t far, int64_t read, int64_t written) {
    const uint16_t own = (uint16_t)plan->device->part, other = (uint16_t)far;
    const uint32_t call = plan->kernel->call;
    if (read)
        add_traffic(plan,
                    cv_path_for(plan->sim, call,
                                (cv_data_path_key){other, own, own, CV_BY_KERNEL, 0}, read),
                    (double)read, CV_SET_BLOCK_READ_RATE, CV_SET_MAPPED_LATENCY);
    if (written)
        add_traffic(plan,
                    cv_path_for(plan->sim, call,
                                (cv_data_path_key){own, other, own, CV_BY_KERNEL, 0}, written),
                    (double)written, CV_SET_BLOCK_WRITE_RATE, CV_SETTING_COUNT);
}

static double memory_traffic(cv_sim *sim, const cv_call *call, const cv_detail *detail,
                             const cv_device *device) {
    const double bytes =
        (double)call->bytes / (detail->rows ? device->value[CV_SET_PITCHED_EFFICIENCY] : 1);
    if (call->kind == CV_MEMSET)
        return bytes / device->value[CV_SET_FILL_EFFICIENCY];
    return bytes * (call->kind == CV_D2D ? 2 : 1) * cv_device_memory_cost(sim, device);
}

bool cv_plan_kernel(cv_sim *sim, uint32_t index, cv_kernel_plan *kernel) {
    const cv_call *call = &sim->calls[index];
    const cv_detail *detail = cv_detail_at(sim, index);
    const cv_device *device = cv_device_of(sim, index);
    kernel->call = index;
    kernel->traffic_count = 0;
    kernel->delay = 0;
    kernel->has_demand = kernel->moves_memory = kernel->is_greedy = false;
    kernel->is_rest = kernel->fills_link = false;
    kernel->arithmetic_time = 0;
    kernel->has_rest = cv_copy_has_rest(device->value, call, detail->rows);
    kernel->tail = cv_ticks(device->value[CV_SET_KERNEL_OVERHEAD]);
    if ((kernel->waits = cv_call_is(call, CV_IS_COLLECTIVE)))
        return plan_collective(sim, index, device, kernel);
    if (!plan_blocks(sim, index, device, kernel) ||
        (detail->flops > 0 && !check_math(sim, index, device)))
        return false;
    traffic_plan plan = {sim, device, kernel, .timed = call->flags & CV_TIMED};
    plan.longest = plan.body =
        body_time(sim, index, device, kernel) + (double)cv_jitter(sim, detail->jitter);
    /* Its threads stall while their pages come, and the traffic keeps that pace. */
    if (call->flags & CV_MANAGED)
        plan.longest = plan.body +=
            (double)(detail->host_read + detail->host_write) / device->value[CV_SET_FAULT_RATE];
    const uint32_t waves = (kernel->blocks - 1) / kernel->wave_size + 1;
    kernel->wave_time = plan.body / waves;
    if (call->bytes) {
        add_traffic(&plan, device->usual_path[CV_UNIT_COMPUTE],
                    memory_traffic(sim, call, detail, device), CV_SET_BLOCK_RATE,
                    CV_SET_MEMORY_LATENCY);
    }
    if (call->detail) {
        const int64_t faulted = call->flags & CV_MANAGED ? detail->host_write : 0;
        const int64_t read = detail->host_read + faulted, written = detail->host_write - faulted;
        if (read)
            add_far_traffic(&plan, cv_host_of_buffers(sim, index, false, device->host), read, 0);
        if (written)
            add_far_traffic(&plan, cv_host_of_buffers(sim, index, true, device->host), 0, written);
        /* The first read, or the flush of the last write, queues behind the link's traffic. */
        if (!plan.timed && (detail->host_read || detail->host_write))
            kernel->delay += cv_link_delay(sim, device);
        if ((detail->peer_read || detail->peer_write) && detail->peer == CV_PLACE_USUAL)
            return cv_sim_fail(sim, call->line,
                               "peer_read= and peer_write= need peer=, the other device");
        add_far_traffic(&plan, sim->part_of[detail->peer], detail->peer_read, detail->peer_write);
    }
    kernel->has_demand = kernel->moves_memory ||
                         (call->detail && (detail->flops > 0 || cv_has_demand(&detail->demand)));
    kernel->alone = kernel->delay + cv_ticks(plan.longest);
    return !sim->failed;
}

/* Its bytes were counted with the rows. It lasts what a launch adds to the stream. */
void cv_plan_rest(const cv_device *device, cv_kernel_plan *kernel) {
    kernel->has_rest = kernel->moves_memory = false;
    kernel->is_rest = true;
    kernel->blocks = kernel->wave_size = 1;
    kernel->traffic_count = 0;
    kernel->wave_time = (double)kernel->tail + device->value[CV_SET_KERNEL_GAP];
    kernel->alone += cv_ticks(kernel->wave_time);
}
