#include "model/trace/steps.h"

#include "model/trace/repeats.h"

#include <stdlib.h>

/* A call that issued work, or a sync. */
typedef struct {
    int64_t start, end;
    uint64_t correlation, thread;
    uint64_t what, size; /* tokens of its work's names, and of their sizes */
    bool has_work, has_kernel, is_sync, meets_host;
    int64_t began, done; /* its work */
} call_row;

typedef CV_ARRAY(call_row) call_rows;
typedef CV_ARRAY(cv_time) instants;

static int by_correlation(const void *left, const void *right) {
    return CV_COMPARE(((const call_row *)left)->correlation,
                      ((const call_row *)right)->correlation);
}

static int by_start(const void *left, const void *right) {
    const int order = CV_COMPARE(((const call_row *)left)->start, ((const call_row *)right)->start);
    return order ? order : by_correlation(left, right);
}

/* A graph's nodes come in any order, so their tokens are added up. */
static void add_work(call_row *row, const cv_trace_work *work) {
    uint64_t what = cv_token_with(1, work->kind);
    for (const char *letter = work->name; letter && *letter; letter++)
        what = cv_token_with(what, (unsigned char)*letter);
    row->what += what;
    row->size += cv_token_with(cv_token_with(1, work->blocks), (uint64_t)work->bytes);
    row->meets_host |= row->has_work || cv_kind_is(work->kind, CV_CROSSES_HOST_LINK);
    row->has_kernel |= work->kind == CV_KERNEL;
    row->began = row->has_work ? CV_MIN(row->began, work->start) : work->start;
    row->has_work = true;
    row->done = CV_MAX(row->done, work->end);
}

static bool is_among(const uint64_t *threads, uint32_t count, uint64_t thread) {
    while (count && threads[count - 1] != thread)
        count--;
    return count > 0;
}

/* Threads that only copy or wait keep no order with those that launch kernels. Of the syncs after
 * some work, only the first counts. */
static void keep_telling_rows(call_rows *rows) {
    uint64_t launchers[64];
    uint32_t count = 0, kept = 0;
    for (uint32_t i = 0; i < rows->count && count < CV_LENGTH(launchers); i++)
        if (rows->at[i].has_kernel && !is_among(launchers, count, rows->at[i].thread))
            launchers[count++] = rows->at[i].thread;
    for (uint32_t i = 0; i < rows->count; i++) {
        const call_row *row = &rows->at[i];
        if ((!count || is_among(launchers, count, row->thread)) &&
            (row->has_work || (row->is_sync && kept && rows->at[kept - 1].has_work)))
            rows->at[kept++] = *row;
    }
    rows->count = kept;
}

static bool gather(const cv_trace *trace, uint32_t process, cv_step_span within, call_rows *rows) {
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const cv_trace_call *call = &trace->calls.at[i];
        const bool is_sync = call->api == CV_API_SYNC_DEVICE || call->api == CV_API_SYNC_STREAM ||
                             call->api == CV_API_SYNC_EVENT;
        if (call->process == process && call->start >= within.from && call->start < within.to &&
            !cv_push(rows, (call_row){call->start, call->end, call->correlation, call->thread,
                                      .is_sync = is_sync, .meets_host = is_sync}))
            return false;
    }
    if (!rows->count)
        return true;
    qsort(rows->at, rows->count, sizeof(call_row), by_correlation);
    for (uint32_t i = 0; i < trace->work.count; i++) {
        const call_row key = {.correlation = trace->work.at[i].correlation};
        call_row *row = bsearch(&key, rows->at, rows->count, sizeof key, by_correlation);
        if (row && trace->work.at[i].process == process)
            add_work(row, &trace->work.at[i]);
    }
    qsort(rows->at, rows->count, sizeof(call_row), by_start);
    keep_telling_rows(rows);
    return true;
}

static uint32_t first_from(const call_rows *rows, int64_t time) {
    uint32_t low = 0;
    for (uint32_t high = rows->count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (rows->at[middle].start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `bounds` gets the start of each marked step that issued work, and then the end of the last. */
static bool find_marked(const cv_trace *trace, const call_rows *rows, instants *bounds) {
    int64_t end = 0;
    for (uint32_t i = 0; i < trace->ranges.count; i++) {
        const cv_trace_range *range = &trace->ranges.at[i];
        if (!cv_profiler_step_number(range->name) ||
            first_from(rows, range->start) == first_from(rows, range->end))
            continue;
        end = CV_MAX(end, range->end);
        if (!cv_push(bounds, range->start))
            return false;
    }
    if (bounds->count < 2)
        return true;
    cv_sort_times(bounds->at, bounds->count);
    return cv_push(bounds, end);
}

/* Sizes tell a model's layers apart, but may also differ from step to step. */
static bool find_run(const call_rows *rows, cv_repeats *run) {
    uint64_t *tokens = calloc((size_t)rows->count + 1, sizeof *tokens);
    cv_repeats by_names = {0};
    for (uint32_t i = 0; tokens && i < rows->count; i++)
        tokens[i] = rows->at[i].what;
    bool found = tokens && cv_find_repeats(tokens, rows->count, false, &by_names);
    for (uint32_t i = 0; found && i < rows->count; i++)
        tokens[i] = cv_token_with(tokens[i], rows->at[i].size);
    found = found && cv_find_repeats(tokens, rows->count, false, run);
    if (found && run->length < by_names.length - by_names.length / 4)
        *run = by_names;
    free(tokens);
    return found;
}

static bool meets_host(const call_rows *rows, cv_repeats run) {
    for (uint32_t i = 0; i < run.period; i++)
        if (rows->at[run.first + i].meets_host)
            return true;
    return false;
}

/* Repeats that never meet the host are parts of a step if it pauses after every so many. */
static bool join_parts(instants *bounds) {
    const uint32_t count = bounds->count - 1;
    int64_t *durations = malloc(bounds->count * sizeof *durations);
    for (uint32_t i = 0; durations && i + 1 < count; i++)
        durations[i] = bounds->at[i + 1] - bounds->at[i];
    cv_rhythm pauses;
    const bool found = durations && cv_find_rhythm(durations, count ? count - 1 : 0, &pauses);
    free(durations);
    if (!found || !pauses.period)
        return found;
    bounds->count = 0;
    for (uint32_t i = (pauses.phase + 1) % pauses.period; i <= count; i += pauses.period)
        bounds->at[bounds->count++] = bounds->at[i];
    return true;
}

/* A model's layers repeat too. Steps make up the whole, or else each copies, syncs or is a graph,
 * and the profiler has not marked it all as one step. */
static bool is_loop_of_steps(const call_rows *rows, cv_repeats run, bool is_one_marked) {
    return run.length && (run.length == rows->count ||
                          (!is_one_marked && meets_host(rows, run) &&
                           run.length / run.period >= 3 && run.length >= rows->count / 8));
}

static bool find_unmarked(call_rows *rows, instants *bounds) {
    const bool is_one_marked = bounds->count == 1;
    bounds->count = 0;
    cv_repeats run;
    if (!find_run(rows, &run))
        return false;
    /* A last sync that is not the steps' own only ends the trace. */
    rows->count -= rows->at[rows->count - 1].is_sync && run.first + run.length < rows->count;
    if (!is_loop_of_steps(rows, run, is_one_marked))
        return true;
    const uint32_t end = run.first + run.length;
    /* Steps are counted back from the run's end, where the loop ended, and a step's closing sync
     * may lie just beyond that. */
    uint32_t first = run.first + run.length % run.period;
    if (rows->at[first].is_sync)
        first = first + 1 >= run.first + run.period ? first + 1 - run.period : first + 1;
    for (; first + run.period <= end + 1 && first < end; first += run.period)
        if (!cv_push(bounds, rows->at[first].start))
            return false;
    return cv_push(bounds, rows->at[CV_MIN(first, end) - 1].end + 1) &&
           (meets_host(rows, run) || join_parts(bounds));
}

static void describe(const call_rows *rows, instants *bounds, cv_steps *steps) {
    enum { MOST_STEADY = 8 };
    const uint32_t count = bounds->count - 1, end = count - (count > 3),
                   steady = CV_MIN(end - (count > 2), MOST_STEADY);
    steps->all = (cv_step_span){bounds->at[0], bounds->at[count], count};
    steps->steady = (cv_step_span){bounds->at[end - steady], bounds->at[end], steady};
    steps->share =
        (double)(first_from(rows, steps->all.to) - first_from(rows, steps->all.from)) / rows->count;
    const call_row *row = rows->at + first_from(rows, bounds->at[0]);
    const int64_t first_call = row->start;
    int64_t done = first_call;
    for (uint32_t i = 0; i < count; i++) {
        int64_t from = done, to = 0;
        for (; row < rows->at + rows->count && row->start < bounds->at[i + 1]; row++) {
            from = row->has_work ? CV_MIN(from, row->began) : from;
            to = CV_MAX(to, row->done);
        }
        bounds->at[i] = CV_MAX(to - from, 0);
        done = CV_MAX(done, to);
    }
    steps->period = (done - first_call) / CV_MAX(count, 1U);
    /* The first lacks the host's time before its first call, so of two it is not the usual one. */
    const int64_t second = bounds->at[1];
    cv_sort_times(bounds->at, count);
    steps->usual = count == 2 ? second : bounds->at[count / 2];
    steps->longest = bounds->at[count - 1];
}

bool cv_trace_find_steps(const cv_trace *trace, uint32_t process, int64_t from, int64_t to,
                         cv_steps *steps) {
    call_rows rows = {0};
    instants bounds = {0};
    *steps = (cv_steps){0};
    bool found = gather(trace, process, (cv_step_span){from, to, 0}, &rows) &&
                 find_marked(trace, &rows, &bounds);
    steps->is_marked = bounds.count > 1;
    found = found && (steps->is_marked || !rows.count || find_unmarked(&rows, &bounds));
    if (found && bounds.count > 2)
        describe(&rows, &bounds, steps);
    free(rows.at);
    free(bounds.at);
    return found;
}

const cv_trace_range *cv_trace_timed_loop(const cv_trace *trace, uint32_t process, double *lasted) {
    enum { MOST_LOOPS = 64 };
    double spent[MOST_LOOPS] = {0};
    *lasted = 0;
    for (uint32_t i = 0; i < trace->timings.count; i++)
        if (trace->timings.at[i].process == process)
            spent[trace->timings.at[i].loop % MOST_LOOPS] += (double)trace->timings.at[i].duration;
    const cv_trace_range *longest = NULL;
    for (uint32_t i = 0; i < trace->ranges.count; i++) {
        const cv_trace_range *range = &trace->ranges.at[i];
        const double time = spent[range->loop % MOST_LOOPS] + (double)(range->end - range->start);
        if (range->loop && range->process == process && time > *lasted) {
            *lasted = time;
            longest = range;
        }
    }
    return longest;
}
