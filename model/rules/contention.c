#include "model/rules/contention.h"

#include "model/base/array.h"

enum { BLOCK_RATE_THREADS = 256, MOST_BALANCING_STEPS = 24, NEWTON_STEPS = 5, POOLS = 2 };

/* Memory delivers over 99% at the first, and over 90% at the second: the least for a kernel that is
 * memory-bound with few threads, by copying through shared memory. */
static const double saturating_pressure = 6, least_bound_pressure = 2.5;
/* What a block that does no arithmetic of note still needs to get on. */
static const double least_compute = 0.002;
/* A smaller loss names no rival. */
static const double noticeable = 0.02;

double cv_pressure_to_deliver(const double *gpu, double share) {
    if (share >= cv_delivered_at(gpu, saturating_pressure))
        return saturating_pressure;
    /* k P exp(k P) = k share / (1 - share) */
    const double knee = cv_memory_knee(gpu), odds = knee * share / (1 - share);
    double scaled = log1p(odds);
    for (int i = 0; i < NEWTON_STEPS; i++)
        scaled -= (scaled - odds * exp(-scaled)) / (1 + scaled);
    return scaled / knee;
}

double cv_saturation_at(const double *gpu, double pressure) {
    const double steepness = 16;
    return pow(cv_delivered_at(gpu, pressure), steepness);
}

double cv_threads_sustain(const double *gpu, double threads) {
    return gpu[CV_SET_BLOCK_RATE] * threads / BLOCK_RATE_THREADS;
}

cv_block_load cv_load_of_demand(const double *gpu, double bandwidth, const cv_demand *demand,
                                const cv_waves *waves) {
    const double each = ceil(waves->wave_size / gpu[CV_SET_SMS]),
                 wanted = (double)demand->traffic / waves->blocks * waves->wave_size /
                          waves->wave_time / bandwidth,
                 by_threads =
                     cv_threads_sustain(gpu, (double)waves->wave_size * waves->threads) / bandwidth,
                 pressure = fmin(cv_pressure_to_deliver(gpu, wanted),
                                 fmax(by_threads, least_bound_pressure));
    cv_block_load load = {.compute = demand->compute / each,
                          .draw = cv_delivered_at(gpu, pressure) / waves->wave_size,
                          .pressure = pressure / waves->wave_size,
                          .waiting = fmax(demand->latency, cv_delivered_at(gpu, pressure)),
                          .starvable = 1,
                          .threads = waves->threads,
                          .on_tensor_cores = cv_is_tensor_math(demand->math)};
    load.queueing = gpu[CV_SET_NEIGHBOUR_LATENCY] * load.compute * demand->latency;
    load.latency = cv_latency_at(gpu, pressure) + (each - 1) * load.queueing;
    return load;
}

/* Counts each group's blocks on this multiprocessor. Returns the next on which a count differs. */
static uint32_t look_at(uint32_t sm, uint32_t end, cv_block_group *groups, uint32_t count) {
    for (cv_block_group *group = groups; group < groups + count; group++) {
        const cv_sm_share *share = &group->shares[group->cursor];
        if (group->cursor < group->share_count && sm >= share->first + share->count)
            share = &group->shares[++group->cursor];
        const bool is_left = group->cursor < group->share_count;
        group->here = is_left && sm >= share->first ? share->blocks_each : 0;
        if (is_left)
            end = CV_MIN(end, share->first + (group->here ? share->count : 0));
    }
    return end;
}

/* One multiprocessor's arithmetic of one kind, as it is handed out. */
typedef struct {
    double used, threads;
} pool;

/* One kernel's part of a multiprocessor. */
typedef struct {
    uint32_t end; /* of its groups */
    double usual, wanted, granted;
} claim;

static double arithmetic_wanted(const double *gpu, const cv_block_load *load, double threads) {
    return load->is_greedy ? fmin(1, threads / (CV_WARP * gpu[CV_SET_REGISTER_PARTITIONS]))
                           : fmax(load->compute, least_compute) * threads / load->threads;
}

/* Younger warps get a turn only when all older ones stall, and then the oldest of them take it. */
static double arithmetic_kept(const double *gpu, const cv_block_load *load, double threads,
                              double older_threads) {
    const double yielding = gpu[CV_SET_YIELD_THREADS],
                 turns = older_threads > yielding ? pow(yielding / older_threads, 2) : 1,
                 served = turns < 1 ? fmin(threads, yielding / (1 - turns)) : threads;
    return turns * fmin(1, arithmetic_wanted(gpu, load, served));
}

static claim make_claim(const double *gpu, const cv_block_group *groups, uint32_t first,
                        uint32_t count, pool *pools) {
    const cv_block_load *load = groups[first].load;
    claim self = {.end = first};
    double blocks = 0;
    for (; self.end < count && groups[self.end].load == load; self.end++)
        blocks += groups[self.end].here;
    if (blocks == 0)
        return self;
    pool *from = &pools[load->on_tensor_cores];
    const double threads = blocks * load->threads;
    self.usual = blocks * fmax(load->compute, least_compute);
    self.wanted = arithmetic_wanted(gpu, load, threads);
    self.granted =
        fmin(self.wanted, fmax(1 - from->used, arithmetic_kept(gpu, load, threads, from->threads)));
    if (load->compute > 0) {
        from->used += self.granted;
        from->threads += threads;
    }
    return self;
}

static void blame_neighbour(cv_block_group *groups, uint32_t count, cv_block_group *group) {
    double most = 0;
    for (uint32_t i = 0; i < count; i++)
        if (groups[i].load != group->load && groups[i].here * groups[i].load->compute > most) {
            most = groups[i].here * groups[i].load->compute;
            group->rival = i;
        }
}

/* Takes in `width` multiprocessors that hold the same blocks. A group keeps the mean over its
 * blocks if they are replaced, and else the worst. */
static void share_multiprocessors(const double *gpu, cv_block_group *groups, uint32_t count,
                                  uint32_t width) {
    pool totals[POOLS] = {{0}}, pools[POOLS] = {{0}};
    double queueing = 0;
    for (uint32_t i = 0; i < count; i++)
        queueing += groups[i].here * groups[i].load->queueing;
    for (uint32_t i = 0; i < count;)
        i = make_claim(gpu, groups, i, count, totals).end;
    for (uint32_t i = 0; i < count;) {
        const claim self = make_claim(gpu, groups, i, count, pools);
        for (; i < self.end; i++) {
            cv_block_group *group = &groups[i];
            if (!group->here)
                continue;
            const double granted = self.granted / self.wanted /
                                   fmax(1, totals[group->load->on_tensor_cores].used),
                         boost = granted * self.wanted / self.usual,
                         queued = queueing - group->load->queueing,
                         weight = (double)width * group->here / group->blocks;
            if (group->rival == CV_NONE && (granted < 1 - noticeable || queued > noticeable))
                blame_neighbour(groups, count, group);
            group->granted = group->is_replaced ? group->granted + weight * granted
                                                : fmin(group->granted, granted);
            group->boost =
                group->is_replaced ? group->boost + weight * boost : fmin(group->boost, boost);
            group->queued =
                group->is_replaced ? group->queued + weight * queued : fmax(group->queued, queued);
        }
    }
}

/* Sets every group's speed and draw at this latency, and returns all that is drawn. */
static double draw_at(double latency, cv_block_group *groups, uint32_t count) {
    double all = 0;
    for (cv_block_group *group = groups; group < groups + count; group++) {
        const cv_block_load *load = group->load;
        const double seen = latency + group->queued;
        group->speed = 1 / (1 - load->starvable + load->starvable / group->boost);
        if (load->most_draw > 0) {
            group->drawn = group->blocks *
                           fmin(load->draw * group->granted / seen, load->most_draw * group->speed);
        } else {
            if (load->waiting > 0)
                group->speed /= 1 - load->waiting + load->waiting * seen / load->latency;
            if (!group->may_hurry && !load->is_greedy)
                group->speed = fmin(group->speed, 1);
            group->drawn = group->blocks * load->draw * group->speed;
        }
        all += group->drawn;
    }
    return all;
}

/* What the blocks would draw at this pressure, beyond what it delivers. */
static double excess_at(const double *gpu, double pressure, cv_block_group *groups,
                        uint32_t count) {
    return draw_at(cv_latency_at(gpu, pressure), groups, count) - cv_delivered_at(gpu, pressure);
}

/* More pressure delivers more, and lets the blocks draw less, so one pressure balances the two. It
 * is found by false position, in the Illinois form. */
static double balance_memory(const double *gpu, cv_block_group *groups, uint32_t count) {
    static const double tolerance = 1e-7;
    double low = 0, at_low = draw_at(1, groups, count), high = at_low, at_high;
    if (high == 0)
        return 1;
    const double close = tolerance * fmin(at_low, 1);
    while ((at_high = excess_at(gpu, high, groups, count)) > 0 && high < 1e6) {
        low = high;
        at_low = at_high;
        high *= 2;
    }
    double pressure = high, excess = fmin(at_high, 0);
    for (int i = 0; fabs(excess) > close && i < MOST_BALANCING_STEPS; i++) {
        const bool was_low = excess > 0;
        pressure = low + (high - low) * at_low / (at_low - at_high);
        excess = excess_at(gpu, pressure, groups, count);
        const bool is_low = excess > 0;
        if (i && is_low == was_low)
            *(is_low ? &at_high : &at_low) /= 2;
        *(is_low ? &low : &high) = pressure;
        *(is_low ? &at_low : &at_high) = excess;
    }
    return cv_latency_at(gpu, pressure);
}

/* Memory is to blame where it added more to a group's time than its neighbours did. */
static void blame_memory(const double *gpu, double latency, cv_block_group *groups,
                         uint32_t count) {
    for (cv_block_group *group = groups; group < groups + count; group++) {
        const cv_block_load *load = group->load;
        const double own = cv_latency_at(gpu, load->pressure * group->blocks),
                     loss = load->waiting * (latency / own - 1);
        if (loss < noticeable ||
            (group->rival != CV_NONE &&
             loss < 1 / group->granted - 1 + load->waiting * group->queued / own))
            continue;
        double most = 0;
        for (uint32_t i = 0; i < count; i++)
            if (groups[i].load != load && groups[i].drawn > most) {
                most = groups[i].drawn;
                group->rival = i;
                group->meets_rival_in_memory = true;
            }
    }
}

void cv_contend(const double *gpu, cv_block_group *groups, uint32_t count) {
    for (cv_block_group *group = groups; group < groups + count; group++) {
        group->granted = group->boost = group->is_replaced ? 0 : INFINITY;
        group->queued = 0;
        group->cursor = 0;
        group->rival = CV_NONE;
        group->meets_rival_in_memory = false;
    }
    const uint32_t sms = (uint32_t)gpu[CV_SET_SMS];
    for (uint32_t sm = 0, next; sm < sms; sm = next) {
        next = look_at(sm, sms, groups, count);
        share_multiprocessors(gpu, groups, count, next - sm);
    }
    blame_memory(gpu, balance_memory(gpu, groups, count), groups, count);
}
