/* The alternatives that the search tries for each decision, and its random moves. */
#include "sim/plan/moves.h"

/* MOVE(COPIES, 2, DEVICE, 0): the kind, the value, the reach and the target. */
#define MOVE(kind, value, reach, target) \
    { CV_MOVE_##kind, (int32_t)(value), CV_REACH_##reach, target }
#define SET CV_SET_ALL
#define TRY(...) \
    do { \
        if (!cv_push(tweaks, (cv_tweak){{__VA_ARGS__}})) \
            return false; \
    } while (0)
#define SWEEP(name) \
    bool name(const cv_dataflow *flow __attribute__((unused)), \
              const cv_choices *from __attribute__((unused)), cv_tweaks *tweaks)

/* Sweeps over families and over statements take this many of them. */
enum {
    MOST_TARGETS = 12,
    LONG_PROGRAM = 200,
    USUAL_RING = 4,
    LONGEST_RING = 1024,
    MOST_STREAMS = 32
};

/* The first or last divisible task in the order, a kernel if there is one; or CV_NONE. */
static uint32_t outermost_divisible(const cv_dataflow *flow, const cv_choices *from, bool last) {
    uint32_t found = CV_NONE;
    for (uint32_t i = 0; i < flow->tasks.count; i++) {
        const uint32_t task = from->order[last ? flow->tasks.count - 1 - i : i];
        if (flow->tasks.at[task].is_divisible && flow->tasks.at[task].lane == CV_LANE_WORK)
            return task;
        if (flow->tasks.at[task].is_divisible && found == CV_NONE)
            found = task;
    }
    return found;
}

static bool can_cut(const cv_dataflow *flow, const cv_choices *from) {
    return outermost_divisible(flow, from, false) != CV_NONE;
}

static bool has_several_devices(const cv_dataflow *flow) {
    return flow->input->places.count > CV_PLACE_GPU0 + 1;
}

static bool has_host_work(const cv_dataflow *flow) {
    uint32_t task = 0;
    while (task < flow->tasks.count && flow->tasks.at[task].lane != CV_LANE_HOST)
        task++;
    return task < flow->tasks.count;
}

/* The first task of each of the first few lines. */
static uint32_t list_statements(const cv_dataflow *flow, uint32_t tasks[MOST_TARGETS]) {
    uint32_t count = 0;
    for (uint32_t task = 0, line = 0; task < flow->tasks.count && count < MOST_TARGETS; task++)
        if (flow->tasks.at[task].call->line > line) {
            line = flow->tasks.at[task].call->line;
            tasks[count++] = task;
        }
    return count;
}

SWEEP(cv_sweep_starts) {
    static const cv_move storages[] = {MOVE(COPIES, USUAL_RING, HANDED_OVER, 0),
                                       MOVE(COPIES, USUAL_RING, DEVICE, 0),
                                       MOVE(POOL, true, DEVICE, 0)};
    /* A long program fills its pipeline anyway, and many pieces would use up the search. */
    const int some = flow->tasks.count <= LONG_PROGRAM ? 3 : 1;
    for (int halvings = 0; halvings <= (can_cut(flow, from) ? some : 0); halvings += some)
        for (size_t i = 0; i < CV_LENGTH(storages); i++)
            for (int eager = 0; eager < 2; eager++)
                TRY(SET(LANE, -1), storages[0], storages[i], SET(HALVINGS, halvings),
                    SET(INTERLEAVE, true),
                    SET(DISPATCH, eager ? CV_DISPATCH_FIRST_READY : CV_DISPATCH_IN_ORDER),
                    SET(ISSUE, eager ? CV_ISSUE_GPU_FIRST : CV_ISSUE_IN_ORDER));
    return true;
}

/* For when nothing fits: ever smaller pieces, in the orders that keep least alive. */
SWEEP(cv_sweep_thrift) {
    for (int halvings = 0; halvings <= (can_cut(flow, from) ? CV_FINEST_CUT : 0); halvings++)
        for (int pooled = 0; pooled < 2; pooled++)
            for (int lazy = 0; lazy < 2; lazy++)
                TRY({pooled ? CV_MOVE_POOL : CV_MOVE_COPIES, USUAL_RING, CV_REACH_DEVICE, 0},
                    SET(SAME_CUT, -1), SET(HALVINGS, halvings), SET(INTERLEAVE, true),
                    SET(KEEP_WHOLE, false), SET(ORDER, lazy ? CV_ORDER_LAZY : CV_ORDER_WRITTEN));
    return true;
}

SWEEP(cv_sweep_graph) {
    TRY(SET(GRAPH, true));
    TRY(SET(GRAPH, true), SET(LANE, CV_LANE_WORK), SET(STREAMS, 1));
    TRY(SET(GRAPH, true), SET(LANE, -1), MOVE(COPIES, USUAL_RING, HANDED_OVER, 0));
    return true;
}

static SWEEP(try_dispatches) {
    for (int dispatch = 0; dispatch < CV_DISPATCH_COUNT; dispatch++)
        for (int issue = 0; issue < CV_ISSUE_COUNT; issue++)
            TRY(SET(DISPATCH, dispatch), SET(ISSUE, issue));
    return true;
}

SWEEP(cv_sweep_orders) {
    for (int rule = 0; rule < (has_host_work(flow) ? CV_ORDER_COUNT : CV_ORDER_LAGGING); rule++) {
        TRY(SET(ORDER, rule));
        if (has_several_devices(flow))
            TRY(SET(ORDER, rule), MOVE(TURNS, true, LANE, CV_LANE_UP));
    }
    return true;
}

static SWEEP(try_storage) {
    static const int lengths[] = {2, 3, 8, 32, LONGEST_RING};
    for (size_t i = 0; i < CV_LENGTH(lengths); i++) {
        TRY(MOVE(COPIES, lengths[i], HANDED_OVER, 0));
        TRY(MOVE(COPIES, lengths[i], DEVICE, 0));
    }
    TRY(MOVE(COPIES, 1, DEVICE, 0), MOVE(COPIES, LONGEST_RING, HANDED_OVER, 0));
    TRY(SET(COPIES, CV_AS_DECLARED), MOVE(COPIES, LONGEST_RING, HANDED_OVER, 0));
    TRY(MOVE(POOL, true, DEVICE, 0));
    TRY(SET(KEEP_WHOLE, true));
    return true;
}

static SWEEP(try_each_family) {
    for (uint32_t i = 0, tried = 0; i < flow->families.count && tried < MOST_TARGETS; i++) {
        const cv_family *family = &flow->families.at[i];
        const int copies = from->families[i].copies;
        if (copies == CV_AS_DECLARED && !family->is_overwritten)
            continue;
        tried++;
        TRY(MOVE(COPIES, 1, TARGET, i));
        TRY(MOVE(COPIES, 2, TARGET, i));
        if (copies != CV_POOLED)
            TRY(MOVE(COPIES, CV_MIN(2 * copies + 1, LONGEST_RING), TARGET, i));
    }
    return true;
}

static SWEEP(try_piece_counts) {
    static const int steps[] = {-2, -1, 1, 2, 3};
    for (size_t i = 0; can_cut(flow, from) && i < CV_LENGTH(steps); i++) {
        TRY(SET(HALVE_AGAIN, steps[i]));
        TRY(SET(HALVE_AGAIN, steps[i]), SET(RAMP_IN, 0), SET(RAMP_OUT, 0));
    }
    TRY(SET(INTERLEAVE, !from->all.cuts_interleave));
    return true;
}

/* Small pieces at one end fill the pipeline sooner, or drain it sooner. */
static bool try_ramps(uint32_t task, cv_move_kind ramp, cv_tweaks *tweaks) {
    static const cv_reach reaches[] = {CV_REACH_NEIGHBOURS, CV_REACH_JOB, CV_REACH_ALL};
    for (size_t i = 0; task != CV_NONE && i < CV_LENGTH(reaches); i++) {
        for (int depth = 1; depth <= 7; depth += 2)
            TRY({ramp, depth, reaches[i], task});
        if (reaches[i] != CV_REACH_ALL)
            TRY({CV_MOVE_HALVE_AGAIN, 2, reaches[i], task});
    }
    return true;
}

static SWEEP(try_first_pieces) {
    return try_ramps(outermost_divisible(flow, from, false), CV_MOVE_RAMP_IN, tweaks);
}

static SWEEP(try_last_pieces) {
    return try_ramps(outermost_divisible(flow, from, true), CV_MOVE_RAMP_OUT, tweaks);
}

/* Streams that run side by side need buffers of their own. */
static SWEEP(try_streams) {
    for (int streams = 1; streams <= MOST_STREAMS; streams *= 2) {
        const cv_move count = MOVE(STREAMS, streams, TARGET, CV_LANE_WORK);
        const cv_move rings = MOVE(COPIES, 2 * streams, OVERWRITTEN, 0);
        TRY(count);
        TRY(count, rings, SET(LANE, -1));
        TRY(count, rings, SET(LANE, CV_LANE_WORK));
    }
    TRY(MOVE(STREAMS, 2, TARGET, CV_LANE_UP));
    TRY(MOVE(STREAMS, 2, TARGET, CV_LANE_DOWN));
    TRY(MOVE(STREAMS, 4, TARGET, CV_LANE_PEER));
    TRY(MOVE(LANE, CV_LANE_UP, LANE, CV_LANE_DOWN));
    TRY(MOVE(LANE, CV_LANE_WORK, LANE, CV_LANE_DOWN));
    TRY(MOVE(LANE, CV_LANE_WORK, LANE, CV_LANE_UP));
    if (has_several_devices(flow)) {
        TRY(MOVE(TURNS, true, LANE, CV_LANE_UP));
        TRY(MOVE(TURNS, true, LANE, CV_LANE_DOWN));
    }
    return true;
}

static SWEEP(try_merging) {
    enum { SMALLEST = 12, LARGEST = 24 };
    int64_t smallest = INT64_MAX;
    for (const cv_plan_task *task = flow->tasks.at; task < flow->tasks.at + flow->tasks.count;
         task++)
        if (cv_call_is(task->call, CV_CROSSES_HOST_LINK))
            smallest = CV_MIN(smallest, task->call->bytes);
    for (int log2 = SMALLEST; log2 <= LARGEST; log2++)
        if (smallest <= 1 << (log2 - 1))
            TRY(SET(MERGE, log2));
    TRY(SET(PIN, !from->all.pins));
    return true;
}

static SWEEP(try_each_statement) {
    uint32_t tasks[MOST_TARGETS];
    for (uint32_t i = 0, count = list_statements(flow, tasks); i < count; i++) {
        const cv_plan_task *task = &flow->tasks.at[tasks[i]];
        if (task->lane != CV_LANE_HOST)
            TRY(MOVE(LANE, CV_LANE_SIDE, STATEMENT, tasks[i]));
        if (task->lane == CV_LANE_WORK)
            TRY(MOVE(LANE, CV_LANE_URGENT, STATEMENT, tasks[i]));
        if (task->is_divisible) {
            TRY(MOVE(HALVE_AGAIN, 1, STATEMENT, tasks[i]));
            TRY(MOVE(HALVE_AGAIN, -1, STATEMENT, tasks[i]));
        }
        TRY(MOVE(SHIFT, flow->tasks.count, STATEMENT, tasks[i]));
        TRY(MOVE(SHIFT, -(int32_t)flow->tasks.count, STATEMENT, tasks[i]));
    }
    return true;
}

cv_sweep_maker *const cv_quickening_sweeps[] = {cv_sweep_orders,
                                                try_storage,
                                                try_piece_counts,
                                                try_streams,
                                                try_merging,
                                                try_dispatches,
                                                try_first_pieces,
                                                try_last_pieces,
                                                try_each_family,
                                                try_each_statement,
                                                NULL};

static SWEEP(undo_irregularities) {
    TRY(SET(LANE, CV_LANE_WORK), SET(STREAMS, 1), SET(COPIES, CV_AS_DECLARED), SET(TURNS, false));
    TRY(SET(LANE, -1), SET(TURNS, false), SET(STREAMS, 1));
    TRY(SET(LANE, -1));
    TRY(SET(TURNS, false));
    TRY(SET(STREAMS, 1));
    TRY(MOVE(STREAMS, CV_MAX(from->all.streams[CV_LANE_WORK] / 2, 1), TARGET, CV_LANE_WORK));
    TRY(MOVE(LANE, CV_LANE_WORK, LANE, CV_LANE_DOWN));
    TRY(MOVE(LANE, CV_LANE_WORK, LANE, CV_LANE_UP));
    TRY(SET(ORDER, CV_ORDER_WRITTEN));
    TRY(SET(DISPATCH, CV_DISPATCH_IN_ORDER));
    TRY(SET(ISSUE, CV_ISSUE_IN_ORDER));
    TRY(SET(DISPATCH, CV_DISPATCH_IN_ORDER), SET(ISSUE, CV_ISSUE_IN_ORDER));
    TRY(SET(MERGE, 0));
    TRY(SET(GRAPH, false));
    TRY(SET(PIN, false));
    return true;
}

/* The first few tasks that have left their lanes, and all of each lane. */
static SWEEP(undo_each_task) {
    for (uint32_t i = 0, moved = 0; i < flow->tasks.count && moved < 2 * MOST_TARGETS; i++)
        if (from->tasks[i].lane != flow->tasks.at[i].lane) {
            TRY(MOVE(LANE, -1, TARGET, i));
            moved++;
        }
    for (int lane = 0; lane < CV_LANE_COUNT; lane++)
        TRY(MOVE(LANE, -1, LANE, (uint32_t)lane));
    return true;
}

/* The host's thread takes its work in a fixed pattern, rather than as it gets ready. */
static SWEEP(regularise_order) {
    for (int rule = CV_ORDER_LAGGING; has_host_work(flow) && rule < CV_ORDER_COUNT; rule++)
        TRY(SET(ORDER, rule), SET(DISPATCH, CV_DISPATCH_IN_ORDER), SET(ISSUE, CV_ISSUE_IN_ORDER),
            MOVE(COPIES, rule - CV_ORDER_LAGGING + 2, HANDED_OVER, 0), SET(LANE, -1),
            SET(STREAMS, 1));
    TRY(SET(ORDER, CV_ORDER_WRITTEN), SET(DISPATCH, CV_DISPATCH_IN_ORDER),
        SET(ISSUE, CV_ISSUE_IN_ORDER), SET(LANE, -1), SET(TURNS, false));
    return true;
}

static SWEEP(undo_cuts) {
    const uint32_t first = outermost_divisible(flow, from, false);
    if (first == CV_NONE)
        return true;
    TRY(SET(SAME_CUT, -1));
    TRY(SET(SAME_CUT, first));
    TRY(SET(RAMP_IN, 0));
    TRY(SET(RAMP_OUT, 0));
    TRY(SET(HALVE_AGAIN, -1));
    TRY(SET(HALVE_AGAIN, -2));
    TRY(SET(INTERLEAVE, true));
    for (int fewer = 1; fewer <= 6; fewer++)
        TRY(SET(HALVE_AGAIN, -fewer), SET(RAMP_IN, CV_MIN(fewer, 4)),
            SET(RAMP_OUT, CV_MIN(fewer, 4)), SET(LANE, -1), SET(STREAMS, 1));
    for (int more = 0; more <= 2; more++)
        TRY(SET(SAME_CUT, first), SET(RAMP_IN, 0), SET(RAMP_OUT, 0), SET(HALVE_AGAIN, more));
    return true;
}

static SWEEP(undo_all_rings) {
    TRY(SET(COPIES, CV_AS_DECLARED));
    for (int copies = 2; copies <= 8; copies += 1 + copies / 4 * 3) {
        TRY(SET(COPIES, CV_AS_DECLARED), MOVE(COPIES, copies, HANDED_OVER, 0));
        TRY(MOVE(COPIES, copies, DEVICE, 0));
    }
    return true;
}

static SWEEP(undo_each_ring) {
    for (uint32_t i = 0, tried = 0; i < flow->families.count && tried < MOST_TARGETS; i++) {
        const int copies = from->families[i].copies;
        if (copies == CV_AS_DECLARED)
            continue;
        tried++;
        TRY(MOVE(COPIES, CV_AS_DECLARED, TARGET, i));
        for (int fewer = 2; fewer < CV_MIN(copies, MOST_STREAMS); fewer += 1 + fewer / 4 * 3)
            TRY(MOVE(COPIES, fewer, TARGET, i));
    }
    return true;
}

/* The orders come last, since another may be best once streams or rings are gone. */
cv_sweep_maker *const cv_simplifying_sweeps[] = {
    regularise_order, undo_all_rings, undo_irregularities, undo_cuts,
    undo_each_ring,   undo_each_task, cv_sweep_orders,     NULL};

/* A linear congruential generator with Knuth's constants; its upper bits are the good ones. */
static uint32_t below(uint64_t *state, uint32_t count) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*state >> 32) * count >> 32);
}

/* Short distances are as likely as long ones, counted in doublings. */
static int32_t distance(uint64_t *state, uint32_t most) {
    const uint32_t doublings = (uint32_t)(32 - __builtin_clz(CV_MAX(most, 1)));
    const int32_t length = 1 + (int32_t)below(state, 1U << below(state, doublings + 1));
    return below(state, 2) ? length : -length;
}

static cv_move random_cut(const cv_dataflow *flow, uint32_t task, uint64_t *state) {
    static const cv_reach reaches[] = {CV_REACH_TARGET, CV_REACH_NEIGHBOURS, CV_REACH_NEIGHBOURS,
                                       CV_REACH_JOB,    CV_REACH_STATEMENT,  CV_REACH_ALL};
    cv_move move = {.reach = reaches[below(state, CV_LENGTH(reaches))], .target = task};
    switch (below(state, 5)) {
    case 0:
        move.kind = CV_MOVE_RAMP_IN;
        move.value = (int32_t)below(state, 7);
        break;
    case 1:
        move.kind = CV_MOVE_RAMP_OUT;
        move.value = (int32_t)below(state, 7);
        break;
    case 2:
        move.kind = CV_MOVE_SAME_CUT;
        move.value = (int32_t)below(state, flow->tasks.count);
        break;
    default: move.kind = CV_MOVE_HALVE_AGAIN; move.value = distance(state, 1);
    }
    return move;
}

static cv_move random_setting(const cv_dataflow *flow, const cv_choices *from, uint64_t *state) {
    const uint32_t family = below(state, CV_MAX(flow->families.count, 1));
    const int32_t copies = from->families[family].copies;
    const int32_t other = copies == CV_POOLED ? 2 : CV_MAX(copies + distance(state, 2), 0);
    switch (below(state, 8)) {
    case 0: return (cv_move)SET(DISPATCH, below(state, CV_DISPATCH_COUNT));
    case 1: return (cv_move)SET(ISSUE, below(state, CV_ISSUE_COUNT));
    case 2: return (cv_move)MOVE(STREAMS, 1 + below(state, 8), TARGET, CV_LANE_WORK);
    case 3: return (cv_move)MOVE(POOL, true, TARGET, family);
    case 4: return (cv_move)MOVE(KEEP_WHOLE, !from->families[family].keeps_whole, TARGET, family);
    default: return (cv_move)MOVE(COPIES, CV_MIN(other, LONGEST_RING), TARGET, family);
    }
}

static cv_move random_move(const cv_dataflow *flow, const cv_choices *from, uint64_t *state) {
    static const cv_lane lanes[] = {CV_LANE_UP,   CV_LANE_WORK, CV_LANE_WORK,
                                    CV_LANE_DOWN, CV_LANE_SIDE, CV_LANE_URGENT};
    const uint32_t task = below(state, flow->tasks.count), roll = below(state, 20);
    if (flow->tasks.at[task].is_divisible && below(state, 2))
        return random_cut(flow, task, state);
    if (roll < 7 || (roll < 11 && flow->jobs == 1))
        return (cv_move)MOVE(SHIFT, distance(state, flow->tasks.count), TARGET, task);
    if (roll < 11)
        return (cv_move)MOVE(SHIFT, distance(state, flow->jobs), JOB, task);
    if (roll < 12)
        return (cv_move)MOVE(SHIFT, distance(state, flow->tasks.count), STATEMENT, task);
    if (roll < 13 && has_several_devices(flow))
        return (cv_move)MOVE(TURNS, !from->tasks[task].takes_turn, TARGET, task);
    if (roll >= 16)
        return random_setting(flow, from, state);
    const bool is_moved = from->tasks[task].lane != flow->tasks.at[task].lane;
    const int32_t lane =
        is_moved && below(state, 2) ? -1 : (int32_t)lanes[below(state, CV_LENGTH(lanes))];
    return (cv_move){CV_MOVE_LANE, lane, below(state, 4) ? CV_REACH_TARGET : CV_REACH_JOB, task};
}

cv_tweak cv_random_tweak(const cv_dataflow *flow, const cv_choices *from, uint64_t *state) {
    cv_tweak tweak = {0};
    for (uint32_t i = 0; i < CV_MOST_MOVES && (!i || !below(state, 3)); i++)
        tweak.moves[i] = random_move(flow, from, state);
    return tweak;
}
