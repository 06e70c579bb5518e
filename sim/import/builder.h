/* What the passes of an import share. Each adds what it finds to the activities, in the order
 * below. */
#ifndef CEVAL_SIM_IMPORT_BUILDER_H
#define CEVAL_SIM_IMPORT_BUILDER_H

#include "model/rules/engines.h"
#include "sim/import/selection.h"

/* Old profilers round to microseconds. */
#define CV_STAMP_ERROR CV_US

/* The kind of an activity that makes no statement, and leaves its time to `host`. */
enum { CV_DROPPED = CV_KIND_COUNT };

/* A graph launch: its nodes are the activities from `head` to `tail`, in the order of their starts.
 */
typedef struct {
    uint32_t head, tail;
    uint32_t stream; /* that it was launched in */
} cv_launch;

/* A call with at most one row of work. Times count from the clock's start, and every index of a
 * activity may be CV_NONE. */
typedef struct {
    const cv_trace_call *call; /* NULL when the trace lacks it */
    const cv_trace_work *work; /* NULL for records, waits, syncs and the like */
    const cv_trace_target *target;
    cv_time called, returned;
    cv_time start, end;
    cv_time early;    /* by how much it really began before `start`, beside what it follows */
    cv_time alone;    /* how long the work takes by itself */
    cv_time stall;    /* an unexplained delay before it */
    cv_demand demand; /* of a kernel */
    const cv_counters *counted; /* or NULL */
    uint32_t stream;            /* in `streams` */
    uint32_t follows;           /* the work that ends last of all that it is known to wait for */
    uint32_t binds;   /* the record or work that it waits for by an event; a free's allocation */
    uint32_t awaits;  /* an activity of another thread that must come first */
    cv_launch launch; /* of a node, which has the flag CV_IN_GRAPH */
    uint32_t event, flag, buffer; /* the schedule's, made at this activity */
    uint32_t graph_event;         /* of a graph's tail: the event after the whole graph */
    uint16_t thread;
    uint16_t awaited; /* by how many threads */
    uint8_t gpu;
    uint8_t kind;            /* cv_kind, or CV_DROPPED */
    uint16_t flags;          /* as in cv_call */
    bool is_bound : 1;       /* another activity binds to it */
    bool is_graph_bound : 1; /* a graph's tail, if an activity outside binds to one of its nodes */
    bool ends_graph : 1;     /* the node of its graph that ends last */
    bool is_inside_call : 1; /* the activity before it has the same call: a graph's later node */
    bool is_held : 1;        /* something other than a latency made it start late */
    bool is_crowded : 1;     /* a kernel that overlapped others without room for all */
    bool is_throttled : 1;   /* its call waited for room in the launch queue */
    bool is_afterwards : 1;  /* a call made once all work had ended, which takes no time */
    bool is_start_up : 1;    /* its call was slow because the program had not warmed up */
    bool at_link_rate : 1;   /* the profile's link gives its time */
} cv_activity;

typedef struct {
    uint64_t id;
    uint8_t gpu;
    cv_trace_stream traits;
    uint32_t index; /* in the schedule, once it is used */
} cv_traced_stream;

typedef CV_ARRAY(uint32_t) cv_activity_list;
typedef CV_ARRAY(cv_activity) cv_activities;

typedef struct {
    const cv_trace *trace;
    const cv_import_options *options;
    cv_selection selection;
    cv_machine *machine; /* the profile, with the `traced` lines so far */
    uint32_t gpu, host;  /* its first of each */
    cv_import *import;
    cv_error *error;
    cv_activities activities; /* in issue order */
    CV_ARRAY(cv_traced_stream) streams;
    CV_ARRAY(uint64_t) threads;
    cv_time usual_cost;                /* of a call that issues work */
    double upload_rate, download_rate; /* of the first GPU's link */
    cv_activity_list by_start, by_end; /* the activities with work */
} cv_builder;

bool cv_build_activities(cv_builder *builder); /* activities.c: joins calls and work */
bool cv_build_streams(cv_builder *builder);    /* streams.c */
bool cv_build_order(cv_builder *builder);      /* order.c: threads and the issue order */
bool cv_build_graphs(cv_builder *builder);     /* graphs.c: each launch's nodes */
bool cv_build_waits(cv_builder *builder); /* waits.c: what the calls say each activity waits for */
bool cv_build_figures(cv_builder *builder);   /* figures.c: the GPU's make-up */
bool cv_build_delays(cv_builder *builder);    /* delays.c: why work started later than that */
bool cv_build_latencies(cv_builder *builder); /* latencies.c: the delays that need no reason */
bool cv_build_kernels(cv_builder *builder);   /* kernels.c: their times alone */
bool cv_build_counters(cv_builder *builder);  /* counters.c: what the hardware counted of them */
bool cv_build_demands(cv_builder *builder);   /* demands.c: what they take of the GPU */
bool cv_build_copies(cv_builder *builder);    /* copies.c: the link's rates */
bool cv_build_handoffs(cv_builder *builder);  /* handoffs.c: threads that wait for each other */
bool cv_build_start_up(cv_builder *builder);  /* start_up.c: calls that are slow only once */
bool cv_build_schedule(cv_builder *builder);  /* emit.c */

/* One that refers to no other, and has no times yet. */
cv_activity cv_new_activity(const cv_trace_call *call);
/* The index of the stream that a call names, or CV_NONE. */
uint32_t cv_stream_of(const cv_builder *builder, const cv_trace_target *target);

/* The settings of the first GPU and of the first host, for model/rules. */
static inline const double *cv_builder_gpu(const cv_builder *builder) {
    return builder->machine->parts.at[builder->gpu].value;
}
static inline const double *cv_builder_host(const cv_builder *builder) {
    return builder->machine->parts.at[builder->host].value;
}
/* The value for the first GPU, or the first host if it is a host's setting. */
double cv_builder_value(const cv_builder *builder, cv_setting setting);
/* A delay up to this long is a latency, and is averaged. A longer one needs a reason. */
static inline cv_time cv_usual_delay(const cv_builder *builder) {
    return (cv_time)cv_builder_gpu(builder)[CV_SET_USUAL_DELAY];
}
/* Adds a `traced` line. `part` may be NULL. */
bool cv_builder_state(cv_builder *builder, const char *part, cv_setting setting, double value,
                      cv_provenance provenance);
/* The same, unless the profile agrees already. */
bool cv_builder_set(cv_builder *builder, const char *part, cv_setting setting, double value,
                    cv_provenance provenance);

/* How many of a kernel's blocks the GPU holds at once, and the launch shape made to fit it. */
double cv_kernel_capacity(const cv_builder *builder, const cv_activity *activity, cv_detail *shape);
/* The share of the multiprocessors that work asks for. */
double cv_activity_demand(const cv_builder *builder, const cv_activity *activity);
cv_unit cv_activity_unit(const cv_builder *builder, const cv_activity *activity);
/* The copy engines that a unit uses: uploads and downloads may share them. */
cv_unit cv_activity_engine(const cv_builder *builder, const cv_activity *activity);
/* Whether its call may have waited for the work, so that the return tells nothing of the issue. */
bool cv_activity_may_block(const cv_activity *activity);
/* Whether it started when the work that it follows let it, rather than when its call did. */
bool cv_activity_waited(const cv_builder *builder, const cv_activity *activity);
/* When it was issued and what it follows had ended. */
cv_time cv_activity_ready(const cv_builder *builder, const cv_activity *activity);

/* collectives.c. To the passes a collective is a kernel; only the schedule gives it its kind. */
bool cv_is_collective(const cv_activity *activity);
/* A collective's kernel mostly waits for other GPUs, so it gets no demand, and is not counted. */
static inline bool cv_does_own_work(const cv_activity *activity) {
    return activity->kind == CV_KERNEL && !cv_is_collective(activity);
}
cv_kind cv_collective_kind(const cv_activity *activity, const cv_trace_collective *asked);

/* Makes it wait for a record or for work. From outside a graph, that is for the whole graph. */
void cv_bind(const cv_builder *builder, cv_activity *activity, uint32_t source);

/* Of the work issued before `activity`, in other streams, that which ended last in (after, until].
 */
uint32_t cv_last_to_end(const cv_builder *builder, uint32_t activity, cv_time after, cv_time until);

/* Walks through the starts and ends of all work in time order. Zeroed, it is at the beginning. */
typedef struct {
    uint32_t started, ended;
    uint32_t activity;
    bool is_start;
    cv_time now;
} cv_edge;
bool cv_next_edge(const cv_builder *builder, cv_edge *edge);
/* Fills `by_start` and `by_end`. */
bool cv_builder_index(cv_builder *builder);

/* A call as the simulator will make it. */
typedef struct {
    cv_time cost, returns;
    double rate; /* for `rate=`, or 0 */
} cv_call_plan;
/* The cost that makes a call, begun at `now`, do what it did in the trace, without its waiting. */
cv_call_plan cv_plan_call(const cv_builder *builder, const cv_activity *activity, cv_time now);
/* How long a call begun at `now` waited for something that the trace does not show: a blocking copy
 * before its work started, or a sync after its work had ended. That is never the call's cost. */
cv_time cv_unexplained_before(const cv_builder *builder, const cv_activity *activity, cv_time now);
cv_time cv_unexplained_after(const cv_builder *builder, const cv_activity *activity, cv_time now);
/* The `time=` with which a pageable upload takes as long as it did. */
cv_time cv_staged_time(const cv_builder *builder, const cv_activity *activity);

/* The host's caches since the last large pageable copy. Zeroed, they are warm. */
typedef struct {
    double evicted; /* as a share */
    double depth;   /* the same, of the shared cache */
    cv_time run, charged;
    cv_time download_returned; /* of that copy, until its thread has gone on; 0 for an upload */
    uint32_t download_thread;
    uint32_t last_call; /* a hash of its name */
    bool has_run[4096]; /* by a hash of the calls around a stretch of code */
} cv_caches;
void cv_note_eviction(const cv_builder *builder, const cv_activity *activity, cv_caches *caches);
/* How much of the gap before an activity's call goes to refilling them. */
cv_time cv_refill_time(const cv_builder *builder, cv_caches *caches, const cv_activity *activity,
                       cv_time gap);

static inline cv_time cv_end_of(const cv_builder *builder, uint32_t activity) {
    return activity == CV_NONE ? 0 : builder->activities.at[activity].end;
}

/* Whichever work ends later. */
static inline uint32_t cv_later(const cv_builder *builder, uint32_t a, uint32_t b) {
    return a == CV_NONE || (b != CV_NONE && cv_end_of(builder, b) >= cv_end_of(builder, a)) ? b : a;
}

static inline bool cv_is_node(const cv_activity *activity) { return activity->flags & CV_IN_GRAPH; }

static inline bool cv_in_one_graph(const cv_activity *a, const cv_activity *b) {
    return cv_is_node(a) && cv_is_node(b) && a->launch.head == b->launch.head;
}

/* From outside a graph, only its end can be waited for. */
static inline bool cv_can_be_awaited(const cv_activity *work) {
    return !cv_is_node(work) || work->ends_graph;
}

/* The stream that its call named. A node's own stream is only its lane. */
static inline uint32_t cv_called_stream(const cv_activity *activity) {
    return cv_is_node(activity) ? activity->launch.stream : activity->stream;
}

static inline bool cv_crosses_link(const cv_activity *activity) {
    return cv_kind_is(activity->kind, CV_CROSSES_HOST_LINK);
}

/* `count` indices, all CV_NONE, or NULL without memory. */
uint32_t *cv_no_indices(size_t count);
/* Sorts the values. 0 for none. */
cv_time cv_median_time(cv_time *values, uint32_t count);

#endif
