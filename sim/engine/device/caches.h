/* What the caches of devices and hosts save. They help only a schedule whose data fit them, and no
 * buffer is taken to be used twice within a schedule. The first question costs a pass over all
 * calls, which most schedules never need. */
#ifndef CEVAL_SIM_ENGINE_DEVICE_CACHES_H
#define CEVAL_SIM_ENGINE_DEVICE_CACHES_H

#include "sim/engine/device/device.h"

/* The device memory traffic per byte that a kernel or device copy moves: at most 1. */
double cv_device_memory_cost(cv_sim *sim, const cv_device *device);
/* Notes that memory is pinned now. Returns the share of its pages that are still in the host's
 * cache from the last pinning, in this run or the one before. None are after twice
 * `warm_page_time`. */
double cv_take_warm_pages(cv_sim *sim, const double *host);
/* How fast one thread copies within that host's memory. */
double cv_host_copy_rate(cv_sim *sim, const double *host);
/* The time per byte for a thread on that host to copy pageable memory into the staging buffers. */
double cv_stage_byte_time(cv_sim *sim, const double *host);

#endif
