#include "sim/engine/device/caches.h"

#include "model/rules/caches.h"

struct cv_caches {
    double host_bytes;    /* that the CPU itself reads or writes */
    double *device_bytes; /* by part: what the schedule touches there */
    double *memory_cost;  /* by part */
    cv_time last_pinning; /* plus one */
};

CV_SELDOM static bool weigh_footprints(cv_sim *sim) {
    const uint32_t parts = sim->machine->parts.count;
    struct cv_caches *caches;
    if (!cv_sim_allocate(sim, caches, 1) || !cv_sim_allocate(sim, caches->device_bytes, parts) ||
        !cv_sim_allocate(sim, caches->memory_cost, parts))
        return false;
    const cv_calls *calls =
        sim->premises.all_calls ? sim->premises.all_calls : &sim->schedule->calls;
    for (const cv_call *call = calls->at; call < calls->at + calls->count; call++) {
        if (call->flags & CV_PAGEABLE || call->kind == CV_H2H)
            caches->host_bytes += (double)call->bytes;
        if (!cv_is_operation(call) || call->stream == CV_NONE)
            continue;
        caches->device_bytes[sim->stream_devices[call->stream]->part] +=
            (double)call->bytes * (call->kind == CV_D2D ? 2 : 1);
    }
    for (uint32_t i = 0; i < parts; i++) {
        const double *value = sim->machine->parts.at[i].value;
        caches->memory_cost[i] = 1 - cv_cached_share(caches->device_bytes[i], value) *
                                         (1 - 1 / value[CV_SET_CACHE_SPEEDUP]);
    }
    sim->caches = caches;
    return true;
}

double cv_device_memory_cost(cv_sim *sim, const cv_device *device) {
    return sim->caches || weigh_footprints(sim) ? sim->caches->memory_cost[device->part] : 1;
}

/* The cache still holds a buffer if less than it fits has passed through since its last use. */
static double host_cached_share(cv_sim *sim, const double *host) {
    if (!sim->caches && !weigh_footprints(sim))
        return 0;
    const double churn = isinf(host[CV_SET_CACHE_CHURN]) ? 0 : host[CV_SET_CACHE_CHURN],
                 cached = cv_cached_share(
                     sim->caches->host_bytes + churn * (double)sim->premises.reuse_time, host);
    sim->relied_on.reuse_time |= cached > 0 && churn > 0;
    return cached;
}

static double time_per_byte(double share, double rate_in_share, double other_byte_time) {
    return share / rate_in_share + (1 - share) * other_byte_time;
}

double cv_stage_byte_time(cv_sim *sim, const double *host) {
    if (!sim->caches && !weigh_footprints(sim))
        return 0;
    const double in_core = cv_share_in_cache(sim->caches->host_bytes, host[CV_SET_CORE_CACHE_SIZE],
                                             host[CV_SET_CACHE_OVERFLOW]);
    if (in_core == 1)
        return 1 / host[CV_SET_STAGE_RATE_CORE];
    return time_per_byte(in_core, host[CV_SET_STAGE_RATE_CORE],
                         time_per_byte(host_cached_share(sim, host), host[CV_SET_STAGE_RATE_CACHED],
                                       1 / host[CV_SET_STAGE_RATE]));
}

/* From main memory, a thread copies no faster than it stages. */
double cv_host_copy_rate(cv_sim *sim, const double *host) {
    const double rate = host[CV_SET_HOST_COPY_RATE];
    if (rate <= host[CV_SET_STAGE_RATE] || host[CV_SET_CACHE_SIZE] == 0)
        return rate;
    return 1 / time_per_byte(host_cached_share(sim, host), rate, 1 / host[CV_SET_STAGE_RATE]);
}

double cv_take_warm_pages(cv_sim *sim, const double *host) {
    if (!sim->caches && !weigh_footprints(sim))
        return 0;
    const cv_time last = sim->caches->last_pinning,
                  age = last ? sim->now + 1 - last : sim->premises.reuse_time;
    sim->caches->last_pinning = sim->now + 1;
    sim->relied_on.reuse_time |= host[CV_SET_WARM_PAGE_TIME] > 0;
    return cv_share_in_cache((double)age, host[CV_SET_WARM_PAGE_TIME], 1);
}
