#include "sim/engine/device/pacing.h"

/* A plain copying block issues an instruction now and then. */
static const double compute_of_copying = 0.01;

static double bandwidth_of(const cv_device *device) {
    return device->usual_path[CV_UNIT_COMPUTE]->rate;
}

/* Its threads keep asking, unless its time holds them back. A kernel with a given time is granted
 * the threads to keep it. */
static void add_flow(const cv_device *device, const cv_kernel_plan *plan, cv_block_load *load) {
    const double bandwidth = bandwidth_of(device),
                 by_threads = cv_threads_sustain(device->value, load->threads) / bandwidth;
    if (isinf(by_threads))
        return;
    load->most_draw =
        plan->wave_time > 0 ? plan->per_block[0].one.bytes / plan->wave_time / bandwidth : INFINITY;
    const double paced =
        cv_pressure_to_deliver(device->value, load->most_draw * plan->wave_size) / plan->wave_size;
    load->draw = isinf(plan->per_block[0].read_rate) ? fmax(by_threads, paced) : by_threads;
    load->pressure = plan->wave_time > 0 ? fmin(load->draw, paced) : load->draw;
    load->waiting = load->latency = 1;
    load->compute = fmax(load->compute, compute_of_copying);
}

static cv_block_load load_of(const cv_sim *sim, const cv_device *device,
                             const cv_kernel_plan *plan) {
    const cv_detail *detail = cv_detail_at(sim, plan->call);
    const double *value = device->value;
    const cv_waves waves = {plan->blocks, plan->wave_size,
                            (uint32_t)plan->needs.of[CV_ROOM_THREADS], plan->wave_time};
    cv_block_load load = {.threads = waves.threads};
    if (plan->wave_time > 0 && cv_has_demand(&detail->demand))
        load = cv_load_of_demand(value, bandwidth_of(device), &detail->demand, &waves);
    else if (plan->wave_time > 0)
        load.starvable = fmin(1, value[CV_SET_STARVABLE_TIME] / plan->wave_time);
    if (plan->wave_time > 0 && detail->flops > 0) {
        load.compute = plan->arithmetic_time / plan->wave_time;
        load.is_greedy = plan->is_greedy;
        if (!load.is_greedy)
            load.compute = fmin(load.compute, 1 / ceil((double)plan->wave_size / device->sm_count));
        load.on_tensor_cores = cv_is_tensor_math(detail->demand.math);
        load.starvable = 1;
    }
    if (plan->moves_memory)
        add_flow(device, plan, &load);
    return load;
}

static const cv_block_load *known_load(const cv_sim *sim, const cv_device *device,
                                       cv_kernel_state *kernel) {
    if (!kernel->knows_load)
        kernel->load = load_of(sim, device, &kernel->plan);
    kernel->knows_load = true;
    return &kernel->load;
}

double cv_saturation_beside(cv_sim *sim, const cv_device *device, cv_kernel_state *ended) {
    if (device->value[CV_SET_KERNELS_CONTEND] == 0)
        return 0;
    const cv_block_scheduler *gpu = device->block_scheduler;
    double pressure = 0;
    for (cv_kernel_state *kernel = gpu->kernels.at; kernel < gpu->kernels.at + gpu->kernels.count;
         kernel++)
        if (kernel->resident && kernel->plan.has_demand)
            pressure += kernel->resident * known_load(sim, device, kernel)->pressure;
    const double own = ended ? ended->plan.wave_size * known_load(sim, device, ended)->pressure : 0;
    return fmax(0, cv_saturation_at(device->value, pressure + own) -
                       cv_saturation_at(device->value, own));
}

/* The least time in which the kernel's far traffic, which is its last, can all have moved. */
static double time_to_drain(const cv_sim *sim, const cv_block_scheduler *gpu,
                            const cv_kernel_state *kernel) {
    const cv_traffic *each = &kernel->plan.per_block[kernel->plan.traffic_count - 1].one;
    double blocks = kernel->unplaced;
    for (uint32_t i = kernel->first_batch; i != CV_NONE; i = gpu->batches.at[i].next) {
        const cv_batch_state *batch = &gpu->batches.at[i];
        const double done =
            cv_task_at(sim, batch->task)->flowing
                ? cv_flows_progress(sim->flows, sim->now, each->path->node, batch->task)
                : 0;
        blocks += (1 - done) * batch->blocks * batch->waves;
    }
    return blocks * each->bytes / each->path->rate;
}

CV_SELDOM cv_time cv_wait_behind_kernels(const cv_sim *sim, const cv_device *device) {
    const cv_block_scheduler *gpu = device->block_scheduler;
    double blocks = 0, left = 0;
    for (const cv_kernel_state *kernel = gpu->kernels.at;
         kernel < gpu->kernels.at + gpu->kernels.count; kernel++)
        if (kernel->resident && kernel->plan.fills_link) {
            blocks += kernel->resident;
            left += time_to_drain(sim, gpu, kernel);
        }
    return cv_ticks(fmax(0, fmin(left, blocks * device->value[CV_SET_BLOCK_QUEUE_TIME])));
}

static bool is_older(const cv_sim *sim, const cv_block_scheduler *gpu, uint32_t a, uint32_t b) {
    const uint32_t left = gpu->kernels.at[gpu->batches.at[a].kernel].plan.call,
                   right = gpu->kernels.at[gpu->batches.at[b].kernel].plan.call;
    return sim->spans[left].start != sim->spans[right].start
               ? sim->spans[left].start < sim->spans[right].start
               : left < right;
}

/* A kernel that waits for others, such as a collective, takes nothing and is not slowed. */
static bool list_batches(const cv_sim *sim, cv_block_scheduler *gpu) {
    gpu->grouped.count = 0;
    if (!cv_reserve(&gpu->grouped, gpu->batches.count) ||
        !cv_reserve(&gpu->groups, gpu->batches.count))
        return false;
    for (const cv_kernel_state *kernel = gpu->kernels.at;
         kernel < gpu->kernels.at + gpu->kernels.count; kernel++)
        for (uint32_t i = kernel->first_batch; i != CV_NONE && !kernel->plan.waits;
             i = gpu->batches.at[i].next) {
            uint32_t at = gpu->grouped.count++;
            for (; at && is_older(sim, gpu, i, gpu->grouped.at[at - 1]); at--)
                gpu->grouped.at[at] = gpu->grouped.at[at - 1];
            gpu->grouped.at[at] = i;
        }
    return true;
}

/* Keeps the share of its time that has passed. */
static void set_wave_time(cv_sim *sim, cv_batch_state *batch, double wave_time) {
    cv_task *task = cv_task_at(sim, batch->task);
    if (wave_time == batch->wave_time || task->not_before <= sim->now)
        return;
    const double passed = (double)(sim->now - task->began) / batch->wave_time;
    batch->wave_time = wave_time;
    task->began = sim->now - cv_ticks(passed * wave_time);
    cv_retime_task(sim, batch->task, task->began + cv_ticks(wave_time * batch->waves));
}

static void cap_traffic(cv_sim *sim, const cv_batch_state *batch, double cap) {
    cv_task *task = cv_task_at(sim, batch->task);
    task->traffic[0].policy.cap = cap;
    if (task->open_flows)
        cv_flows_cap(sim->flows, sim->now, task->traffic[0].path, batch->task, cap);
}

static void apply_pace(cv_sim *sim, const cv_device *device, uint32_t index) {
    cv_block_scheduler *gpu = device->block_scheduler;
    const cv_block_group *group = &gpu->groups.at[index];
    cv_batch_state *batch = &gpu->batches.at[gpu->grouped.at[index]];
    cv_kernel_state *kernel = &gpu->kernels.at[batch->kernel];
    set_wave_time(sim, batch, kernel->plan.wave_time / group->speed);
    if (kernel->load.most_draw > 0)
        cap_traffic(sim, batch, group->drawn * bandwidth_of(device));
    if (group->rival != CV_NONE) {
        const cv_batch_state *rival = &gpu->batches.at[gpu->grouped.at[group->rival]];
        kernel->slowed_by = gpu->kernels.at[rival->kernel].plan.call;
        kernel->slowed_in_memory = group->meets_rival_in_memory;
    }
    gpu->is_paced |= gpu->running > 1 || kernel->plan.is_greedy || kernel->slowed_by != CV_NONE ||
                     kernel->crowded_by != CV_NONE || batch->next != CV_NONE;
}

/* Pacing one group of blocks takes about as long as so many events. */
enum { EVENTS_PER_GROUP = 12 };

void cv_repace_batches(cv_sim *sim, const cv_device *device) {
    cv_block_scheduler *gpu = device->block_scheduler;
    gpu->is_paced = false;
    if (sim->failed || device->value[CV_SET_KERNELS_CONTEND] == 0 || !gpu->running)
        return;
    if (!list_batches(sim, gpu) && !cv_sim_out_of_memory(sim))
        return;
    for (uint32_t i = 0; i < gpu->grouped.count; i++) {
        const cv_batch_state *batch = &gpu->batches.at[gpu->grouped.at[i]];
        cv_kernel_state *kernel = &gpu->kernels.at[batch->kernel];
        gpu->groups.at[i] = (cv_block_group){.load = known_load(sim, device, kernel),
                                             .shares = batch->placement.at,
                                             .share_count = batch->placement.count,
                                             .blocks = batch->blocks,
                                             .is_replaced = batch->waves > 1,
                                             .may_hurry = kernel->crowded_by != CV_NONE};
    }
    cv_contend(device->value, gpu->groups.at, gpu->grouped.count);
    sim->timeline->effort += EVENTS_PER_GROUP * gpu->grouped.count;
    for (uint32_t i = 0; i < gpu->grouped.count; i++)
        apply_pace(sim, device, i);
    gpu->is_paced &= gpu->demanding > 0;
}
