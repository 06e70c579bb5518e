#include "model/demand/estimate.h"

#include "model/base/limits.h"

/* What is typical of kernels, on any GPU. docs/kernels.md says where each figure is from. */
enum { PRODUCT_REGISTERS = 96, PRODUCT_SHARED = 16 * CV_KIB, BYTES_PER_THREAD = 20 };
static const double usual_latency = 0.65;
static const double product_compute = 0.8, product_memory = 0.55, product_ramp = 10 * CV_US;
static const double least_memory = 0.3, most_memory = 0.9;

bool cv_looks_like_product(cv_block block) {
    return block.registers >= PRODUCT_REGISTERS && block.shared_bytes >= PRODUCT_SHARED;
}

bool cv_looks_persistent(const double *gpu, const cv_timed_launch *launch) {
    return cv_looks_like_product(launch->block) &&
           launch->blocks == cv_wave_blocks(gpu, launch->block);
}

static double share_of_multiprocessors(const double *gpu, const cv_timed_launch *launch) {
    return fmin(1, launch->blocks / gpu[CV_SET_SMS]);
}

/* The share of their threads that it holds on the multiprocessors that it uses. */
static double occupancy(const double *gpu, const cv_timed_launch *launch) {
    const double resident = fmin(launch->blocks, cv_wave_blocks(gpu, launch->block));
    return fmin(1, fmax(1, resident / gpu[CV_SET_SMS]) * launch->block.threads /
                       gpu[CV_SET_THREADS_PER_SM]);
}

/* A thread of a large grid moves a word or a few. One that loops moves more, which only the time
 * bounds. */
static cv_work guess_work(const double *gpu, const cv_timed_launch *launch) {
    const double used = share_of_multiprocessors(gpu, launch),
                 possible = launch->time * gpu[CV_SET_MEMORY_BANDWIDTH] * used;
    if (cv_looks_like_product(launch->block)) {
        /* A short product is mostly filling and draining its pipeline. */
        const double steady = launch->time / (launch->time + product_ramp),
                     bytes = product_memory * steady * possible;
        return (cv_work){.bytes = bytes,
                         .weights = bytes,
                         .flops = product_compute * steady * used * launch->time *
                                  cv_math_rate(gpu, CV_MATH_FP16),
                         .math = CV_MATH_FP16,
                         .is_guess = true};
    }
    const double by_threads = (double)launch->blocks * launch->block.threads * BYTES_PER_THREAD;
    return (cv_work){.bytes = fmax(least_memory * occupancy(gpu, launch) * possible,
                                   fmin(by_threads, most_memory * possible)),
                     .is_guess = true};
}

static bool is_possible(const double *gpu, const cv_timed_launch *launch, const cv_work *work) {
    return work->bytes > 0 && work->bytes <= launch->time * gpu[CV_SET_MEMORY_BANDWIDTH] *
                                                 fmax(2, gpu[CV_SET_CACHE_SPEEDUP]);
}

double cv_in_hundredths(double share) { return round(100 * fmin(share, 1)) / 100; }

int64_t cv_in_round_bytes(double bytes) {
    const double unit = bytes >= 64.0 * CV_MIB ? CV_MIB : CV_KIB;
    return (int64_t)(floor(fmin(bytes, (double)CV_LIMIT_SIZE) / unit) * unit);
}

cv_demand cv_estimate_demand(const double *gpu, const cv_timed_launch *launch, cv_work *work) {
    if (isinf(gpu[CV_SET_MEMORY_BANDWIDTH]))
        return (cv_demand){0};
    if (!is_possible(gpu, launch, work))
        *work = guess_work(gpu, launch);
    const double possible = launch->time * gpu[CV_SET_MEMORY_BANDWIDTH],
                 recent = fmax(0, work->bytes - work->weights),
                 hits = recent * cv_cached_share(recent, gpu),
                 traffic = fmin(work->bytes - hits, possible);
    cv_demand demand = {.traffic = cv_in_round_bytes(traffic), .cached = cv_in_round_bytes(hits)};
    work->is_guess |= traffic > (double)CV_LIMIT_SIZE;
    const double own = cv_multiprocessor_time(1, traffic / possible);
    if (work->flops <= 0) {
        demand.compute = cv_in_hundredths(own * occupancy(gpu, launch));
        demand.latency = usual_latency;
        return demand;
    }
    const double needed = work->flops / launch->time / share_of_multiprocessors(gpu, launch);
    demand.math = work->math == CV_MATH_FP32 && needed > cv_math_rate(gpu, CV_MATH_FP32)
                      ? CV_MATH_TF32
                      : (uint8_t)work->math;
    demand.compute = cv_in_hundredths(needed / cv_math_rate(gpu, demand.math));
    return demand;
}
