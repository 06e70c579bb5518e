/* launch: one call issues all of a graph's nodes. They follow each other in lanes, which are
 * streams private to the graph. The launch's end stands for the whole graph in the launching
 * stream. */
#include "sim/engine/device/channels.h"
#include "sim/engine/host/threads.h"
#include "sim/engine/order/dependencies.h"
#include "sim/engine/order/streams.h"

static bool open_graphs(cv_sim *sim) {
    return (sim->statement_state[CV_LAUNCH] =
                cv_sim_table(sim, sim->schedule->graphs.count, sizeof(uint32_t)));
}

/* Of the latest launch of the same graph: its end plus one, or 0. */
static uint32_t *latest_end(const cv_sim *sim, uint32_t launch) {
    return (uint32_t *)sim->statement_state[CV_LAUNCH] + sim->calls[launch].object;
}

static double launch_cost(cv_sim *sim, uint32_t launch) {
    const double *value = cv_device_of(sim, launch)->value;
    uint32_t operations = 0, waits = 0;
    for (const cv_call *node = &sim->calls[launch + 1]; node->kind != CV_LAUNCH_END; node++) {
        operations += cv_is_operation(node);
        waits += node->kind == CV_WAIT;
    }
    return value[CV_SET_GRAPH_LAUNCH_COST] + operations * value[CV_SET_GRAPH_NODE_COST] +
           waits * value[CV_SET_GRAPH_LANE_COST] / 2;
}

/* The host submits each further engine's part while the graph already runs. */
static cv_time time_for_later_parts(const cv_sim *sim, uint32_t launch) {
    if (cv_detail_at(sim, launch)->has_cost || cv_thread_of(sim, launch)->on_device)
        return 0;
    uint32_t switches = 0;
    const cv_call *last = NULL; /* operation */
    for (const cv_call *node = &sim->calls[launch + 1]; node->kind != CV_LAUNCH_END; node++) {
        if (!cv_is_operation(node))
            continue;
        switches += last && last->stream == node->stream && last->kind != node->kind &&
                    (cv_kind_is(last->kind, CV_CROSSES_HOST_LINK) ||
                     cv_kind_is(node->kind, CV_CROSSES_HOST_LINK));
        last = node;
    }
    return cv_ticks(switches * cv_device_of(sim, launch)->value[CV_SET_GRAPH_SWITCH_COST]);
}

/* The graph's first lane runs in the launching stream's channels. */
static uint32_t stream_for_channel(const cv_sim *sim, uint32_t launch, uint32_t node) {
    const uint32_t lane = sim->calls[node].stream;
    return lane == sim->calls[launch + 1].stream &&
                   cv_device_of(sim, node) == cv_device_of(sim, launch)
               ? sim->calls[launch].stream
               : lane;
}

/* A node takes the launching stream's priority, whatever it was captured with. The graph's kernels
 * take no channel of their own. */
static void issue_node(cv_sim *sim, uint32_t launch, uint32_t node) {
    const cv_behaviour *behaviour = cv_behaviour_of(sim, node);
    const uint32_t last = cv_last_in_stream(sim, sim->calls[node].stream);
    const bool first = last < launch || last > node;
    cv_reset_call(sim, node);
    sim->states[node].priority = (int8_t)CV_MAX(INT8_MIN, CV_MIN(cv_priority_of(sim, launch), 0));
    cv_assign_unit(sim, node);
    cv_open_dependencies(sim, node, 0);
    cv_depend(sim, node, first ? launch : last, first ? CV_CAUSE_GRAPH : CV_CAUSE_STREAM);
    if (behaviour->depend)
        behaviour->depend(sim, node);
    cv_append_to_lane(sim, node);
    if (sim->spans[node].unit != CV_UNIT_COMPUTE)
        cv_choose_channel(sim, node, stream_for_channel(sim, launch, node), sim->spans[node].unit);
    cv_enter_channel(sim, node, true);
    cv_close_dependencies(sim, node);
}

/* Launches of one graph run one after another, even in different streams. Returns the end. */
static uint32_t issue_graph(cv_sim *sim, uint32_t launch) {
    const cv_call *calls = sim->calls;
    cv_open_dependencies(sim, launch, cv_arrival_time(sim, launch));
    cv_delay_passing(sim, launch, CV_SET_GRAPH_LATENCY);
    cv_follow_as_entering(sim, launch);
    cv_depend(sim, launch, *latest_end(sim, launch) - 1, CV_CAUSE_GRAPH);
    uint32_t end = launch + 1;
    for (; calls[end].kind != CV_LAUNCH_END; end++)
        issue_node(sim, launch, end);
    cv_reset_call(sim, end);
    cv_open_dependencies(sim, end, 0);
    cv_depend(sim, end, launch, CV_CAUSE_GRAPH);
    for (uint32_t node = launch + 1; node < end; node++)
        if (cv_last_in_stream(sim, calls[node].stream) == node)
            cv_depend(sim, end, node, CV_CAUSE_GRAPH);
    /* The graph holds its place in the channel until it ends. */
    cv_pass_channel_on(sim, launch, end);
    cv_enter_channel(sim, end, false);
    *latest_end(sim, launch) = end + 1;
    cv_append_to_stream(sim, end, calls[launch].stream);
    cv_close_dependencies(sim, end);
    cv_close_dependencies(sim, launch);
    return end;
}

static bool issue_launch(cv_sim *sim, cv_thread_state *thread) {
    cv_choose_channel(sim, thread->call, sim->calls[thread->call].stream, CV_UNIT_COMPUTE);
    if (!cv_channel_has_room(sim, thread->call)) {
        thread->resume = issue_launch;
        return false;
    }
    const cv_time rest = time_for_later_parts(sim, thread->call);
    for (const uint32_t end = issue_graph(sim, thread->call); thread->call < end; thread->call++)
        sim->spans[thread->call].returned = sim->now;
    if (rest)
        cv_wake_caller(sim, thread->call, sim->now + rest);
    return !rest;
}

const cv_behaviour CV_BEHAVIOUR(LAUNCH) = {
    .repeatable = true, .open = open_graphs, .cost = launch_cost, .issue = issue_launch};
const cv_behaviour CV_BEHAVIOUR(LAUNCH_END) = {.repeatable = true};
