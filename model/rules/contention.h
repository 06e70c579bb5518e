/* How kernels that run together slow each other. `gpu` is a part's settings.
 *
 * Memory is a queue. Its pressure P is the bandwidth that all resident threads would draw if no
 * load had to wait, as a share of what there is. A load then takes L = P + exp(-k P) times as long
 * as on an idle GPU, whoever made it, and memory delivers the share P / L. k is `memory_knee`.
 *
 * A multiprocessor gives its arithmetic to the oldest kernel first. A younger one gets what is
 * left, or else the share (`yield_threads` / older threads)^2 of its turns. Tensor cores are shared
 * apart from the other units. Blocks that wait for loads also lengthen each other's.
 *
 * With k = 1, two kernels that each press with 3 see a latency of 6.0, where alone they saw 3.05.
 */
#ifndef CEVAL_MODEL_RULES_CONTENTION_H
#define CEVAL_MODEL_RULES_CONTENTION_H

#include "model/demand/demand.h"
#include "model/rules/occupancy.h"

/* Beyond 1, a little pressure would make loads faster. */
static inline double cv_memory_knee(const double *gpu) { return fmin(gpu[CV_SET_MEMORY_KNEE], 1); }
static inline double cv_latency_at(const double *gpu, double pressure) {
    return pressure + exp(-cv_memory_knee(gpu) * pressure);
}
/* The share of the bandwidth that memory delivers. */
static inline double cv_delivered_at(const double *gpu, double pressure) {
    return pressure / cv_latency_at(gpu, pressure);
}
/* Its inverse; a share of 1 or more gives a pressure that is as good as saturating. */
double cv_pressure_to_deliver(const double *gpu, double share);
/* From 0 to 1: how nearly the pressure saturates memory, which delays what the GPU starts. */
double cv_saturation_at(const double *gpu, double pressure);

/* The device memory traffic that so many threads sustain on an idle GPU. */
double cv_threads_sustain(const double *gpu, double threads);

/* What one block takes and feels at speed 1, the pace of its kernel's full wave alone. */
typedef struct {
    double compute;   /* a share of its multiprocessor's arithmetic */
    double queueing;  /* what it adds to the latency of its multiprocessor's other blocks */
    double draw;      /* a share of memory's bandwidth */
    double pressure;  /* that it puts on memory when its kernel is alone */
    double waiting;   /* the share of its time that follows the latency */
    double latency;   /* that it sees at speed 1 */
    double starvable; /* the share of its time that stretches when it is denied arithmetic */
    /* Of a block that moves a number of bytes, rather than lasting a time. Its `draw` is that on an
     * idle GPU, and this is the most that its time allows, or INFINITY. Otherwise 0. */
    double most_draw;
    uint32_t threads;
    bool on_tensor_cores;
    bool is_greedy; /* it takes all the arithmetic that its threads can use */
} cv_block_load;

/* A kernel with a demand, whose `blocks` last `wave_time` each, `wave_size` at a time. */
typedef struct {
    uint32_t blocks, wave_size, threads;
    double wave_time;
} cv_waves;
cv_block_load cv_load_of_demand(const double *gpu, double bandwidth, const cv_demand *demand,
                                const cv_waves *waves);

/* A run of multiprocessors with `blocks_each` of a kernel's blocks. */
typedef struct {
    uint32_t first, count, blocks_each;
} cv_sm_share;

/* Blocks of one kernel that started together, and will end together. */
typedef struct {
    const cv_block_load *load; /* one pointer for all of a kernel's groups */
    const cv_sm_share *shares; /* in rising order */
    uint32_t share_count, blocks;
    bool is_replaced; /* more blocks follow, so fast multiprocessors make up for slow ones */
    bool may_hurry;   /* it has less than its full wave, and may run faster than speed 1 */

    double speed;   /* by which its time divides */
    double drawn;   /* the share of memory's bandwidth that it gets */
    uint32_t rival; /* the group that slows it most, or CV_NONE */
    bool meets_rival_in_memory;

    double granted, boost, queued; /* scratch */
    uint32_t here, cursor;
} cv_block_group;

/* Fills in the results. Groups stand in the order of their kernels' starts, each kernel's
 * together. Time is O(groups x the ends of their shares). */
void cv_contend(const double *gpu, cv_block_group *groups, uint32_t count);

#endif
