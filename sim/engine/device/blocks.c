#include "sim/engine/device/blocks.h"

#include "sim/engine/behaviour.h"
#include "sim/engine/device/pacing.h"
#include "sim/engine/order/operations.h"

#include <stdlib.h>

/* Into how many tiles a persistent kernel's block is cut, once some of its blocks find no room. */
enum { TILES = 16 };
/* A kernel's blocks end one by one. The first room to open on a multiprocessor is that of one in so
 * many of them. */
enum { ENDING_TOGETHER = 4 };

bool cv_add_block_scheduler(cv_sim *sim, cv_device *device) {
    if (!cv_sim_allocate(sim, device->block_scheduler, 1))
        return false;
    cv_block_scheduler *gpu = device->block_scheduler;
    const cv_part *part = &sim->machine->parts.at[device->part];
    gpu->last_call = gpu->extended = CV_NONE;
    gpu->resource = cv_fabric_add(sim->fabric, CV_RESOURCE_COMPUTE, device->part, 0,
                                  part->kind == CV_PART_GPU ? "%s multiprocessors" : "%s processor",
                                  part->name);
    return (gpu->resource != CV_NO_RESOURCE &&
            cv_sms_open(&gpu->sms, device->sm_count, device->sm_room)) ||
           cv_sim_out_of_memory(sim);
}

void cv_block_scheduler_close(cv_device *device) {
    cv_block_scheduler *gpu = device->block_scheduler;
    if (!gpu)
        return;
    for (uint32_t i = 0; i < gpu->batches.count; i++)
        free(gpu->batches.at[i].placement.at);
    free(gpu->batches.at);
    free(gpu->kernels.at);
    free(gpu->groups.at);
    free(gpu->grouped.at);
    free(gpu->sms.runs.at);
}

/* A cooperative kernel needs all its room at once, so the GPU keeps every other kernel from it. */
static uint32_t urgency_of(const cv_sim *sim, const cv_device *device, uint32_t call) {
    if (sim->calls[call].flags & CV_COOPERATIVE)
        return CV_MOST_QUEUES - 1;
    const int32_t urgency = -cv_priority_of(sim, call);
    return (uint32_t)CV_MAX(0, CV_MIN(urgency, (int32_t)device->value[CV_SET_PRIORITY_LEVELS] - 1));
}

static void set_waves(cv_sim *sim, cv_kernel_state *kernel, cv_batch_state *batch, uint32_t waves) {
    if (waves == batch->waves)
        return;
    cv_task *task = cv_task_at(sim, batch->task);
    const double factor = (double)waves / batch->waves;
    kernel->unplaced += (batch->waves - waves) * batch->blocks;
    batch->waves = waves;
    for (uint32_t i = 0; i < task->traffic_count; i++)
        task->traffic[i].bytes *= factor;
    if (task->open_flows)
        cv_flows_resize(sim->flows, sim->now, task->traffic[0].path->node, batch->task, factor);
    cv_retime_task(sim, batch->task, task->began + cv_ticks(batch->wave_time * waves));
}

static uint32_t current_wave(cv_sim *sim, const cv_batch_state *batch) {
    const cv_task *task = cv_task_at(sim, batch->task);
    if (!task->flowing)
        return 1;
    double waves = task->open_flows ? cv_flows_progress(sim->flows, sim->now,
                                                        task->traffic[0].path->node, batch->task) *
                                          batch->waves
                                    : batch->waves;
    if (batch->wave_time > 0)
        waves = fmin(waves, (double)(sim->now - task->began) / batch->wave_time);
    return (uint32_t)fmax(1, fmin(ceil(waves), batch->waves));
}

static void cut_back(cv_sim *sim, cv_block_scheduler *gpu) {
    if (gpu->extended == CV_NONE)
        return;
    cv_kernel_state *kernel = &gpu->kernels.at[gpu->extended];
    gpu->extended = CV_NONE;
    for (uint32_t i = kernel->first_batch; i != CV_NONE; i = gpu->batches.at[i].next)
        set_waves(sim, kernel, &gpu->batches.at[i], current_wave(sim, &gpu->batches.at[i]));
}

/* Leaves at least one block unplaced, so that the kernel keeps its place in the queue. */
static void extend(cv_sim *sim, cv_block_scheduler *gpu, uint32_t index) {
    cv_kernel_state *kernel = &gpu->kernels.at[index];
    const uint32_t more = kernel->resident ? (kernel->unplaced - 1) / kernel->resident : 0;
    if (!more || kernel->plan.waits)
        return;
    gpu->extended = index;
    for (uint32_t i = kernel->first_batch; i != CV_NONE; i = gpu->batches.at[i].next) {
        cv_batch_state *batch = &gpu->batches.at[i];
        const cv_task *task = cv_task_at(sim, batch->task);
        if (!task->flowing || task->open_flows == kernel->plan.traffic_count)
            set_waves(sim, kernel, batch, batch->waves + more);
    }
}

/* CV_NONE after a failure. */
static uint32_t new_kernel(cv_sim *sim, cv_block_scheduler *gpu, uint32_t call) {
    if (!gpu->free_kernel) {
        if (!cv_extend(&gpu->kernels, (size_t)gpu->kernels.count + 1) && !cv_sim_out_of_memory(sim))
            return CV_NONE;
        gpu->free_kernel = gpu->kernels.count;
    }
    const uint32_t index = gpu->free_kernel - 1;
    cv_kernel_state *kernel = &gpu->kernels.at[index];
    gpu->free_kernel = kernel->next_free;
    if (!cv_plan_kernel(sim, call, &kernel->plan))
        return CV_NONE;
    kernel->unplaced = kernel->plan.blocks;
    kernel->resident = 0;
    kernel->first_batch = kernel->crowded_by = kernel->slowed_by = CV_NONE;
    kernel->knows_load = false;
    return index;
}

/* The second kernel of a copy keeps the state of its first. */
CV_SELDOM static uint32_t kernel_of_rest(const cv_block_scheduler *gpu, uint32_t call) {
    uint32_t index = 0;
    while (gpu->kernels.at[index].plan.call != call || !gpu->kernels.at[index].unplaced)
        index++;
    return index;
}

static uint32_t kernel_for(cv_sim *sim, cv_block_scheduler *gpu, uint32_t call) {
    return sim->states[call].progress == CV_STARTED ? kernel_of_rest(gpu, call)
                                                    : new_kernel(sim, gpu, call);
}

static void begin_kernel(cv_sim *sim, cv_block_scheduler *gpu, const cv_kernel_plan *plan) {
    const uint32_t call = plan->call;
    cv_span *span = &sim->spans[call];
    const cv_time submitted = span->start;
    if (sim->now > submitted &&
        (span->start_cause == CV_CAUSE_NONE || sim->now - submitted > submitted - span->ready))
        cv_blame_start(sim, call, CV_CAUSE_GPU_FULL, gpu->last_call);
    span->engine = gpu->resource;
    if (gpu->running++ == 0)
        gpu->busy_since = sim->now;
    gpu->demanding += plan->has_demand;
    gpu->filling_link += plan->fills_link;
    gpu->is_paced |= plan->is_greedy;
    cv_mark_start(sim, call);
}

static void batch_over(cv_sim *sim, uint32_t task);

/* Takes the first free batch, whose blocks have just been placed. */
static void run_batch(cv_sim *sim, cv_block_scheduler *gpu, uint32_t owner, cv_time delay) {
    cv_kernel_state *kernel = &gpu->kernels.at[owner];
    const uint32_t index = gpu->free_batch - 1;
    cv_batch_state *batch = &gpu->batches.at[index];
    if ((batch->task = cv_new_task(sim, kernel->plan.call, batch_over)) == CV_NONE)
        return;
    gpu->free_batch = batch->next;
    batch->kernel = owner;
    batch->waves = 1;
    batch->wave_time = kernel->plan.wave_time;
    batch->next = kernel->first_batch;
    kernel->first_batch = index;
    kernel->unplaced -= batch->blocks;
    kernel->resident += batch->blocks;
    cv_task *task = cv_task_at(sim, batch->task);
    task->owner = index;
    for (; task->traffic_count < kernel->plan.traffic_count; task->traffic_count++) {
        cv_traffic *traffic = &task->traffic[task->traffic_count];
        const cv_block_traffic *each = &kernel->plan.per_block[task->traffic_count];
        *traffic = each->one;
        traffic->bytes *= batch->blocks;
        traffic->policy.cap = cv_blocks_sustain(each, batch->blocks);
        traffic->policy.weight *= (float)batch->blocks;
    }
    task->not_before = sim->now + cv_ticks(kernel->plan.wave_time);
    if (!kernel->plan.waits)
        cv_run_task(sim, batch->task, delay);
    else if (!kernel->unplaced)
        cv_behaviour_of(sim, kernel->plan.call)->resident(sim, kernel->plan.call, owner);
}

void cv_release_kernel(cv_sim *sim, uint32_t call, uint32_t kernel, cv_time delay) {
    const cv_block_scheduler *gpu = cv_device_of(sim, call)->block_scheduler;
    assert(gpu->kernels.at[kernel].plan.call == call && gpu->kernels.at[kernel].plan.waits);
    for (uint32_t i = gpu->kernels.at[kernel].first_batch; i != CV_NONE;
         i = gpu->batches.at[i].next)
        cv_run_task(sim, gpu->batches.at[i].task, delay);
}

static bool reserve_batch(cv_sim *sim, cv_block_scheduler *gpu) {
    if (gpu->free_batch)
        return true;
    if (!cv_extend(&gpu->batches, (size_t)gpu->batches.count + 1))
        return cv_sim_out_of_memory(sim);
    gpu->free_batch = gpu->batches.count;
    return true;
}

/* Blocks with different neighbours run at different speeds, so each run of multiprocessors gets a
 * batch of its own. Takes the first free batch, as run_batch does. */
static void run_apart(cv_sim *sim, cv_block_scheduler *gpu, uint32_t owner, cv_time delay) {
    cv_placement *first = &gpu->batches.at[gpu->free_batch - 1].placement;
    const cv_placement all = *first;
    *first = (cv_placement){0};
    for (uint32_t i = 0; i < all.count && !sim->failed && reserve_batch(sim, gpu); i++) {
        cv_batch_state *batch = &gpu->batches.at[gpu->free_batch - 1];
        batch->blocks = all.at[i].count * all.at[i].blocks_each;
        batch->placement.count = 0;
        if (cv_push(&batch->placement, all.at[i]) || cv_sim_out_of_memory(sim))
            run_batch(sim, gpu, owner, delay);
    }
    free(all.at);
}

/* A batch whose end has just made room. */
typedef struct {
    uint32_t call, each; /* its blocks on a multiprocessor */
    cv_room needs;
    int32_t carveout;
    bool has_demand;
} departure;

/* A kernel that waited fills each opening as it appears, so its blocks are not spread evenly. */
static uint32_t blocks_together(const cv_device *device, const cv_kernel_plan *plan,
                                const departure *gone) {
    if (!gone || gone->call == plan->call || plan->blocks >= plan->fitting * device->sm_count)
        return 1;
    const int32_t staying = gone->carveout < plan->carveout.least
                                ? 0
                                : (int32_t)(gone->each - CV_MAX(1, gone->each / ENDING_TOGETHER));
    cv_room opening = device->sm_room;
    for (int kind = 0; kind < CV_ROOM_KINDS; kind++)
        opening.of[kind] -= staying * gone->needs.of[kind];
    const uint32_t fitting = CV_MAX(1, cv_blocks_fitting(&opening, &plan->needs));
    /* Blocks that only last a time end so closely that a long queue finds two openings at once. */
    return !gone->has_demand && plan->blocks / fitting >= device->sm_count / 2 ? 2 * fitting
                                                                               : fitting;
}

/* Blocks that lie closer than they would alone slow each other, for which the wait is to blame. */
static void note_packing(cv_block_scheduler *gpu, cv_kernel_state *kernel,
                         const cv_batch_state *batch, const departure *gone) {
    if ((batch->placement.at[0].blocks_each - 1) * gpu->sms.count < kernel->plan.wave_size)
        return;
    kernel->slowed_by = gone->call;
    kernel->slowed_in_memory = false;
    gpu->is_paced = true;
}

/* The blocks that did find room do the others' work too. */
static void cut_into_tiles(cv_kernel_state *kernel) {
    cv_kernel_plan *plan = &kernel->plan;
    kernel->unplaced = plan->blocks *= TILES;
    plan->wave_time /= TILES;
    plan->arithmetic_time /= TILES;
    for (uint32_t i = 0; i < plan->traffic_count; i++)
        plan->per_block[i].one.bytes /= TILES;
}

static void place(cv_sim *sim, const cv_device *device, uint32_t owner, const departure *gone) {
    cv_block_scheduler *gpu = device->block_scheduler;
    cv_kernel_state *kernel = &gpu->kernels.at[owner];
    const uint32_t call = kernel->plan.call;
    const bool first = sim->states[call].progress != CV_STARTED;
    if (first && gpu->running >= device->value[CV_SET_CONCURRENT_KERNELS])
        return;
    if (!reserve_batch(sim, gpu))
        return;
    cv_batch_state *batch = &gpu->batches.at[gpu->free_batch - 1];
    const uint32_t together = blocks_together(device, &kernel->plan, gone);
    if (!cv_sms_place(&gpu->sms, &kernel->plan.needs, kernel->plan.carveout, kernel->unplaced,
                      together, &batch->placement, &batch->blocks) &&
        !cv_sim_out_of_memory(sim))
        return;
    if ((sim->calls[call].flags & CV_COOPERATIVE) && first &&
        batch->blocks < kernel->plan.wave_size) {
        if (!cv_sms_release(&gpu->sms, &kernel->plan.needs, &batch->placement))
            cv_sim_out_of_memory(sim);
        return;
    }
    if (batch->blocks && first)
        begin_kernel(sim, gpu, &kernel->plan);
    if (batch->blocks && first && sim->calls[call].flags & CV_PERSISTENT &&
        batch->blocks < kernel->plan.blocks && kernel->plan.blocks == kernel->plan.wave_size)
        cut_into_tiles(kernel);
    if (together > 1 && batch->blocks && kernel->plan.has_demand)
        note_packing(gpu, kernel, batch, gone);
    if (batch->placement.count > 1 && kernel->plan.has_demand && gpu->demanding > 1)
        run_apart(sim, gpu, owner, first ? kernel->plan.delay : 0);
    else if (batch->blocks)
        run_batch(sim, gpu, owner, first ? kernel->plan.delay : 0);
    if (kernel->unplaced && kernel->resident && kernel->resident < kernel->plan.wave_size &&
        kernel->crowded_by == CV_NONE)
        kernel->crowded_by = gpu->last_call;
    if (kernel->resident && first)
        gpu->last_call = call;
}

static int most_urgent(const cv_block_scheduler *gpu) { return 31 - __builtin_clz(gpu->urgencies); }

static void dispatch(cv_sim *sim, const cv_device *device, const departure *gone) {
    cv_block_scheduler *gpu = device->block_scheduler;
    cut_back(sim, gpu);
    while (gpu->urgencies && !sim->failed) {
        const int urgency = most_urgent(gpu);
        cv_queue *queue = &gpu->ready[urgency];
        uint32_t *head = &gpu->placing[urgency];
        if (!*head && !(*head = kernel_for(sim, gpu, queue->head) + 1))
            return;
        place(sim, device, *head - 1, gone);
        if (gpu->kernels.at[*head - 1].unplaced) {
            extend(sim, gpu, *head - 1);
            break;
        }
        *head = 0;
        cv_dequeue(sim, queue);
        gpu->urgencies ^= (uint32_t)!queue->length << urgency;
    }
    cv_pace_batches(sim, device);
}

void cv_submit_kernel(cv_sim *sim, uint32_t call) {
    const cv_device *device = cv_device_of(sim, call);
    cv_block_scheduler *gpu = device->block_scheduler;
    const uint32_t urgency = urgency_of(sim, device, call), ahead = gpu->urgencies >> urgency;
    sim->spans[call].start = sim->now; /* the earliest that it could now start */
    cv_enqueue(sim, &gpu->ready[urgency], call);
    gpu->urgencies |= 1U << urgency;
    if (!ahead)
        dispatch(sim, device, NULL);
}

static void account_for_sharing(cv_sim *sim, const cv_device *device,
                                const cv_kernel_state *kernel) {
    const cv_block_scheduler *gpu = device->block_scheduler;
    const cv_kernel_plan *plan = &kernel->plan;
    cv_span *span = &sim->spans[plan->call];
    const cv_time excess = CV_MAX(0, sim->now - span->start - plan->alone);
    if (kernel->crowded_by != CV_NONE && 2 * span->lost < excess) {
        span->lost_on = gpu->resource;
        span->lost_to = kernel->crowded_by;
    } else if (kernel->slowed_by != CV_NONE && 2 * span->lost < excess) {
        const cv_data_path *memory = device->usual_path[CV_UNIT_COMPUTE];
        span->lost_on = kernel->slowed_in_memory && memory->use_count ? memory->uses[0].resource
                                                                      : gpu->resource;
        span->lost_to = kernel->slowed_by;
    }
    if (span->lost_on != CV_NO_RESOURCE && span->lost_to == CV_NONE &&
        kernel->crowded_by == CV_NONE)
        span->lost_on = CV_NO_RESOURCE; /* its own flows met each other */
    span->lost = span->lost_on == CV_NO_RESOURCE ? 0 : excess;
    sim->timeline->resources.at[gpu->resource].demand +=
        (cv_time)(plan->wave_time * plan->blocks * plan->needs.of[CV_ROOM_THREADS] /
                  ((double)gpu->sms.count * gpu->sms.whole.of[CV_ROOM_THREADS]));
}

/* The tail holds no multiprocessor, so the next kernel's blocks start during it. */
static void end_kernel(cv_sim *sim, const cv_device *device, uint32_t index) {
    cv_block_scheduler *gpu = device->block_scheduler;
    cv_kernel_state *kernel = &gpu->kernels.at[index];
    assert(kernel->first_batch == CV_NONE && gpu->running > 0);
    if (!kernel->plan.waits)
        account_for_sharing(sim, device, kernel);
    gpu->demanding -= kernel->plan.has_demand;
    gpu->filling_link -= kernel->plan.fills_link;
    if (--gpu->running == 0)
        sim->timeline->resources.at[gpu->resource].busy += sim->now - gpu->busy_since;
    kernel->next_free = gpu->free_kernel;
    gpu->free_kernel = index + 1;
    const cv_time late =
        cv_saturated_kernel_delay(sim, device, kernel) + cv_choke_delay(sim, device);
    cv_set_alarm(sim, sim->now + kernel->plan.tail + late, CV_ALARM_KERNEL_END, kernel->plan.call);
}

/* It queues behind the kernels that have become ready meanwhile. False if those could never
 * begin, since the copy still counts as running; it then ends without its rest. */
CV_SELDOM static bool submit_rest(cv_sim *sim, const cv_device *device, cv_kernel_state *kernel) {
    cv_block_scheduler *gpu = device->block_scheduler;
    if (gpu->running >= device->value[CV_SET_CONCURRENT_KERNELS])
        return false;
    const uint32_t urgency = urgency_of(sim, device, kernel->plan.call);
    if (gpu->urgencies >> urgency)
        kernel->crowded_by = gpu->ready[most_urgent(gpu)].head;
    cv_plan_rest(device, &kernel->plan);
    kernel->unplaced = kernel->plan.blocks;
    kernel->knows_load = false;
    cv_enqueue(sim, &gpu->ready[urgency], kernel->plan.call);
    gpu->urgencies |= 1U << urgency;
    return true;
}

static void batch_over(cv_sim *sim, uint32_t task) {
    const uint32_t call = cv_task_at(sim, task)->call, index = cv_task_at(sim, task)->owner;
    const cv_device *device = cv_device_of(sim, call);
    cv_block_scheduler *gpu = device->block_scheduler;
    cv_batch_state *batch = &gpu->batches.at[index];
    cv_kernel_state *kernel = &gpu->kernels.at[batch->kernel];
    uint32_t *link = &kernel->first_batch;
    while (*link != index)
        link = &gpu->batches.at[*link].next;
    *link = batch->next;
    kernel->resident -= batch->blocks;
    gpu->last_call = call;
    const departure gone = {call, batch->placement.at[0].blocks_each, kernel->plan.needs,
                            kernel->plan.carveout.chosen, kernel->plan.has_demand};
    if (!cv_sms_release(&gpu->sms, &kernel->plan.needs, &batch->placement))
        cv_sim_out_of_memory(sim);
    cv_free_task(sim, task);
    batch->next = gpu->free_batch;
    gpu->free_batch = index + 1;
    if (kernel->unplaced && gpu->urgencies >> urgency_of(sim, device, call) > 1)
        kernel->crowded_by = gpu->ready[most_urgent(gpu)].head;
    if (!kernel->unplaced && !kernel->resident &&
        !(kernel->plan.has_rest && submit_rest(sim, device, kernel)))
        end_kernel(sim, device, batch->kernel);
    dispatch(sim, device, &gone);
}
