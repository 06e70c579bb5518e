/* Turns a kernel, device copy or fill into blocks: what each needs, how long it takes, and the
 * traffic that it draws. This part keeps no state; blocks.h places the blocks. */
#ifndef CEVAL_SIM_ENGINE_DEVICE_KERNELS_H
#define CEVAL_SIM_ENGINE_DEVICE_KERNELS_H

#include "model/rules/carveout.h"
#include "sim/engine/device/device.h"
#include "sim/engine/links/tasks.h"

/* One block's part in one of its kernel's flows. */
typedef struct {
    cv_traffic one;
    double read_rate;  /* INFINITY for writes */
    const double *gpu; /* its settings */
    bool is_local;     /* to and from the device's own memory */
} cv_block_traffic;

typedef struct {
    uint32_t call;
    cv_block block;   /* what the next three were worked out for */
    uint32_t fitting; /* on an empty multiprocessor */
    cv_room needs;    /* of each block */
    cv_carveout carveout;
    uint32_t blocks, wave_size; /* in all, and resident at once on an empty GPU; at least 1 */
    double wave_time;           /* the least that a block lasts */
    cv_time delay;              /* before the first blocks' traffic flows */
    cv_time tail;               /* after the last block, holding no multiprocessor */
    cv_time alone;              /* from its start to its last block's end, with the GPU to itself */
    bool waits;                 /* it is one wave, which lasts until it is released */
    bool has_demand;            /* it takes more of the GPU than its blocks' room */
    bool moves_memory;          /* its first traffic is local */
    bool is_greedy;             /* its arithmetic sets its time */
    bool has_rest;              /* a second kernel follows it: see cv_copy_has_rest */
    bool is_rest;               /* it is that one */
    bool fills_link;            /* its last traffic backs up in a link's queues */
    double arithmetic_time;     /* of one block, with a multiprocessor to itself */
    uint32_t traffic_count;
    cv_block_traffic per_block[CV_MOST_TRAFFIC];
} cv_kernel_plan;

/* As of now, since jitter and the link's load count. False if it cannot run. `kernel` is zeroed, or
 * an earlier plan on the same device. */
bool cv_plan_kernel(cv_sim *sim, uint32_t index, cv_kernel_plan *kernel);
/* Turns the plan of a copy that has a rest into that of its second kernel. */
void cv_plan_rest(const cv_device *device, cv_kernel_plan *kernel);
/* The rate that so many blocks reach together on an idle path. */
double cv_blocks_sustain(const cv_block_traffic *each, uint32_t blocks);

#endif
