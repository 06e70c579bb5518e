#include "sim/engine/order/dependencies.h"

#include "sim/engine/device/channels.h"
#include "sim/engine/host/threads.h"
#include "sim/engine/order/latency.h"

#include <stdlib.h>

typedef enum { WAITER_WORK, WAITER_PASSING, WAITER_THREAD } waiter_kind;

typedef struct {
    uint32_t successor; /* the first that waits for it; 0 if none, else the call plus one */
    uint32_t edges;     /* the others: 0, or an edge plus one */
    uint32_t pending;   /* how many it still waits for, and one more while its list is open */
    uint8_t successor_cause;
    uint8_t waiter; /* waiter_kind */
    uint16_t extra; /* a thread's blocked_cause; a passing call's latency setting plus one, or 0 */
} dependency_node;

typedef struct {
    uint32_t call, cause, next;
} dependency_edge;

struct cv_dependencies {
    dependency_node *nodes; /* by call */
    CV_ARRAY(dependency_edge) edges;
    uint32_t free_edge; /* plus one */
    cv_indices passed;  /* calls that took no time, whose successors have yet to hear */
};

bool cv_dependencies_open(cv_sim *sim) {
    if (!cv_sim_allocate(sim, sim->dependencies, 1))
        return false;
    sim->dependencies->nodes = calloc((size_t)sim->timeline->count + 1, sizeof(dependency_node));
    if (!sim->dependencies->nodes)
        return cv_sim_out_of_memory(sim);
    cv_pager_add(&sim->pager, sim->dependencies->nodes);
    return true;
}

void cv_dependencies_close(cv_sim *sim) {
    if (!sim->dependencies)
        return;
    free(sim->dependencies->nodes);
    free(sim->dependencies->edges.at);
    free(sim->dependencies->passed.at);
}

static dependency_node *node_of(const cv_sim *sim, uint32_t call) {
    return &sim->dependencies->nodes[call];
}

static void follow(cv_sim *sim, uint32_t call, uint32_t done, cv_cause cause) {
    cv_span *span = &sim->spans[call];
    const dependency_node *node = node_of(sim, call);
    cv_time earliest = sim->spans[done].end;
    if (node->waiter == WAITER_WORK) {
        earliest += cv_latency_between(sim, done, call);
        if (cause == CV_CAUSE_DEFAULT_STREAM)
            earliest += cv_ticks(cv_device_of(sim, call)->value[CV_SET_DEFAULT_STREAM_LATENCY]);
    } else if (node->waiter == WAITER_PASSING && node->extra) {
        earliest += cv_ticks(cv_device_of(sim, call)->value[node->extra - 1]);
    }
    if (earliest <= span->ready)
        return;
    span->ready = earliest;
    span->ready_by = done;
    span->ready_cause = (uint8_t)cause;
    if (node->waiter == WAITER_PASSING)
        span->unit = sim->spans[done].unit;
}

void cv_on_ready(cv_sim *sim, uint32_t call) {
    assert(sim->states[call].progress == CV_WAITING);
    const uint32_t successor = node_of(sim, call)->successor;
    if (successor) {
        cv_prefetch_call(sim, successor - 1);
        __builtin_prefetch(node_of(sim, successor - 1));
    }
    sim->states[call].progress = CV_READY;
    if (sim->states[call].channel != CV_NO_CHANNEL)
        cv_serve_channel(sim, call);
    else
        cv_behaviour_of(sim, call)->start(sim, call);
}

static void end_thread_wait(cv_sim *sim, uint32_t call) {
    const cv_thread_state *thread = cv_thread_of(sim, call);
    cv_span *span = &sim->spans[call];
    const cv_time seen = span->ready_by == call ? 0 : cv_seen_at(sim, thread, span->ready_by);
    if (seen > thread->issued) {
        span->blocked_cause = (uint8_t)node_of(sim, call)->extra;
        span->blocked_by = span->ready_by;
    }
    span->ready = CV_MAX(span->ready, thread->began);
    cv_wake_caller(sim, call, CV_MAX(seen, sim->now));
}

static void release(cv_sim *sim, uint32_t call) {
    cv_span *span = &sim->spans[call];
    const waiter_kind waiter = node_of(sim, call)->waiter;
    if (waiter == WAITER_THREAD) {
        end_thread_wait(sim, call);
    } else if (waiter == WAITER_PASSING) {
        span->start = span->end = span->ready;
        if (!cv_push(&sim->dependencies->passed, call))
            cv_sim_out_of_memory(sim);
    } else if (span->ready > sim->now) {
        sim->states[call].is_due = true;
        cv_set_alarm(sim, span->ready, CV_ALARM_READY, call);
    } else {
        cv_on_ready(sim, call);
    }
}

static void hear_of(cv_sim *sim, uint32_t call, uint32_t done, cv_cause cause) {
    follow(sim, call, done, cause);
    if (--node_of(sim, call)->pending == 0)
        release(sim, call);
}

/* Edges were pushed at the front, and waiters should hear in the order of their issue. */
static uint32_t reversed(dependency_edge *edges, uint32_t edge) {
    uint32_t previous = 0;
    while (edge) {
        const uint32_t next = edges[edge - 1].next;
        edges[edge - 1].next = previous;
        previous = edge;
        edge = next;
    }
    return previous;
}

static void tell_successors(cv_sim *sim, uint32_t call) {
    struct cv_dependencies *graph = sim->dependencies;
    const dependency_node *node = &graph->nodes[call];
    const cv_behaviour *behaviour = cv_behaviour_of(sim, call);
    sim->states[call].progress = CV_DONE;
    if (sim->states[call].channel != CV_NO_CHANNEL)
        cv_leave_channel(sim, call);
    if (behaviour->done)
        behaviour->done(sim, call);
    const cv_time seen =
        sim->spans[call].end +
        (sim->calls[call].stream == CV_NONE ? 0 : cv_device_of(sim, call)->sync_latency);
    if (seen > sim->timeline->makespan) {
        sim->timeline->makespan = seen;
        sim->timeline->last_call = call;
    }
    if (node->successor)
        hear_of(sim, node->successor - 1, call, node->successor_cause);
    for (uint32_t index = reversed(graph->edges.at, node->edges); index;) {
        const dependency_edge edge = graph->edges.at[index - 1];
        graph->edges.at[index - 1].next = graph->free_edge;
        graph->free_edge = index;
        index = edge.next;
        hear_of(sim, edge.call, call, edge.cause);
    }
}

static void drain_passed(cv_sim *sim) {
    cv_indices *passed = &sim->dependencies->passed;
    for (uint32_t i = 0; i < passed->count; i++)
        tell_successors(sim, passed->at[i]);
    passed->count = 0;
}

void cv_complete(cv_sim *sim, uint32_t call) {
    tell_successors(sim, call);
    drain_passed(sim);
}

static void open_list(cv_sim *sim, uint32_t call, cv_time earliest, waiter_kind waiter,
                      uint16_t extra) {
    assert(sim->states[call].progress == CV_UNISSUED);
    __builtin_prefetch(node_of(sim, cv_call_ahead(sim, call)));
    *node_of(sim, call) =
        (dependency_node){.pending = 1, .waiter = (uint8_t)waiter, .extra = extra};
    sim->spans[call].ready = earliest;
    sim->spans[call].ready_by = call;
    sim->spans[call].ready_cause = CV_CAUSE_ISSUE;
}

void cv_open_dependencies(cv_sim *sim, uint32_t call, cv_time earliest) {
    const cv_behaviour *behaviour = cv_behaviour_of(sim, call);
    open_list(sim, call, earliest,
              behaviour->start || behaviour->start_piece ? WAITER_WORK : WAITER_PASSING, 0);
    sim->states[call].progress = CV_WAITING;
}

void cv_open_thread_wait(cv_sim *sim, uint32_t call, cv_cause blocked_cause) {
    open_list(sim, call, 0, WAITER_THREAD, (uint16_t)blocked_cause);
}

void cv_delay_passing(cv_sim *sim, uint32_t call, cv_setting latency) {
    assert(node_of(sim, call)->waiter == WAITER_PASSING);
    node_of(sim, call)->extra = (uint16_t)(latency + 1);
}

void cv_depend(cv_sim *sim, uint32_t call, uint32_t on, cv_cause cause) {
    if (on == CV_NONE)
        return;
    if (sim->states[on].progress == CV_DONE) {
        follow(sim, call, on, cause);
        return;
    }
    struct cv_dependencies *graph = sim->dependencies;
    dependency_node *node = &graph->nodes[on];
    graph->nodes[call].pending++;
    if (!node->successor) {
        node->successor = call + 1;
        node->successor_cause = (uint8_t)cause;
        return;
    }
    if (!graph->free_edge) {
        if (!cv_push(&graph->edges, (dependency_edge){0}) && !cv_sim_out_of_memory(sim))
            return;
        graph->free_edge = graph->edges.count;
    }
    const uint32_t index = graph->free_edge;
    graph->free_edge = graph->edges.at[index - 1].next;
    graph->edges.at[index - 1] = (dependency_edge){call, cause, node->edges};
    node->edges = index;
}

void cv_close_dependencies(cv_sim *sim, uint32_t call) {
    if (--node_of(sim, call)->pending)
        return;
    release(sim, call);
    drain_passed(sim);
}
