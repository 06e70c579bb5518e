#include "sim/input/kernels.h"

#include "model/base/limits.h"
#include "model/base/printable.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 3, NAME_COLUMNS = 40 };

typedef struct {
    const char *label;
    double time;
} guess;

static int compare_labels(const void *a, const void *b) {
    return strcmp(((const guess *)a)->label, ((const guess *)b)->label);
}

static int compare_times(const void *a, const void *b) {
    const guess *left = a, *right = b;
    return left->time == right->time ? compare_labels(a, b) : CV_COMPARE(right->time, left->time);
}

/* Leaves one for each label, the longest first. */
static uint32_t sum_by_label(guess *guesses, uint32_t count) {
    qsort(guesses, count, sizeof *guesses, compare_labels);
    uint32_t last = 0;
    for (uint32_t i = 1; i < count; i++)
        if (compare_labels(&guesses[last], &guesses[i]) == 0)
            guesses[last].time += guesses[i].time;
        else
            guesses[++last] = guesses[i];
    qsort(guesses, last + 1, sizeof *guesses, compare_times);
    return last + 1;
}

static bool note_guesses(const cv_schedule *schedule, const char *matters_for, double least_time,
                         cv_notes *notes, cv_error *error) {
    CV_ARRAY(guess) guesses = {0};
    double guessed = 0, all = 0;
    bool noted = true;
    for (const cv_call *call = schedule->calls.at;
         noted && call < schedule->calls.at + schedule->calls.count; call++) {
        const char *label = cv_detail_of(schedule, call)->label;
        all += call->kind == CV_KERNEL ? (double)call->time : 0;
        guessed += call->flags & CV_GUESSED ? (double)call->time : 0;
        noted = !(call->flags & CV_GUESSED) ||
                cv_push(&guesses, ((guess){label ? label : "unnamed", (double)call->time})) ||
                cv_out_of_memory(error);
    }
    if (noted && guesses.count && guessed > least_time) {
        const uint32_t labels = sum_by_label(guesses.at, guesses.count);
        char names[MOST_NAMED * (sizeof(cv_text) + 2)] = "";
        for (size_t i = 0, length = 0; i < CV_MIN(labels, MOST_NAMED); i++, length = strlen(names))
            snprintf(names + length, sizeof names - length, "%s%s", i ? ", " : "",
                     cv_shorten(guesses.at[i].label, NAME_COLUMNS).text);
        noted = cv_note(
            notes, error, "%s rests on a guessed demand for %s of the kernels' time: %s%s.%s",
            matters_for, cv_show_share(guessed, all).text, names,
            labels > MOST_NAMED ? " and others" : "",
            2 * guessed < all
                ? ""
                : " A PyTorch trace with record_shapes=True, taken without "
                  "graphs, tells most demands; 'ceval record --counters' measures them.");
    }
    free(guesses.at);
    return noted;
}

bool cv_note_guessed_demands(const cv_schedule *schedule, cv_notes *notes, cv_error *error) {
    static const double notable = 0.05; /* of the time: kernels that take less cannot change much */
    const cv_call *previous[2] = {NULL, NULL}; /* outside graphs, and inside the present one */
    for (const cv_call *call = schedule->calls.at;
         call < schedule->calls.at + schedule->calls.count; call++) {
        const bool is_node = call->flags & CV_IN_GRAPH;
        if (call->kind == CV_LAUNCH)
            previous[1] = NULL;
        else if (call->kind != CV_KERNEL)
            continue;
        const cv_call *other = previous[is_node];
        if (other && other->stream != call->stream &&
            schedule->streams.at[other->stream].place == schedule->streams.at[call->stream].place)
            return note_guesses(schedule, "How much kernels slow each other",
                                notable * (double)schedule->measured, notes, error);
        previous[is_node] = call;
    }
    return true;
}

/* Sums of kernels' times. `least` and `most` allow for any demand in place of each guess. */
typedef struct {
    double before, after, least, most, kept;
    bool lacks_rate;
} tally;

/* A copy or a fill has no options for its demand, but its size tells it. */
static cv_demand demand_of_transfer(const cv_call *call, const double *gpu) {
    const double bytes = (double)call->bytes * (call->kind == CV_D2D ? 2 : 1),
                 hits = bytes * cv_cached_share(bytes, gpu);
    return (cv_demand){.traffic = (int64_t)(bytes - hits), .cached = (int64_t)hits};
}

static bool rescale(cv_schedule *schedule, cv_call *call, cv_gpu_change change, tally *sums) {
    cv_detail detail = *cv_detail_of(schedule, call);
    const bool is_kernel = call->kind == CV_KERNEL;
    cv_demand transfer = demand_of_transfer(call, change.from);
    const cv_shape shape = cv_call_shape(schedule, call);
    /* An import that kept the traced overlaps gave such kernels one thread. */
    const uint32_t blocks = call->flags & CV_PERSISTENT || shape.threads == 1 ? 0 : shape.blocks;
    const double before = (double)call->time,
                 after = cv_rescale_kernel(change, before, blocks,
                                           is_kernel ? &detail.demand : &transfer);
    const cv_factors bounds = cv_rescale_bounds(change, blocks, detail.demand.math);
    call->time = llround(fmin(after, (double)CV_LIMIT_TIME) / CV_NS) * CV_NS;
    const cv_setting rate = cv_math_setting(detail.demand.math);
    sums->lacks_rate |=
        rate != CV_SET_FLOPS && (isinf(change.from[rate]) || isinf(change.to[rate]));
    sums->before += before;
    sums->after += after;
    sums->least += call->flags & CV_GUESSED ? fmin(after, before * bounds.least) : after;
    sums->most += call->flags & CV_GUESSED ? fmax(after, before * bounds.most) : after;
    return (call->detail = cv_schedule_detail(schedule, &detail, call->detail)) != CV_NONE;
}

static cv_text show(double time) {
    return cv_show_time((cv_time)fmin(time, (double)CV_LIMIT_MAKESPAN));
}

static bool note_tally(const tally *sums, const char *name, const cv_part *gpu, cv_notes *notes,
                       cv_error *error) {
    char range[4 * sizeof(cv_text)] = "";
    if (sums->most - sums->least > 0.005 * sums->after)
        snprintf(range, sizeof range, ", or %s to %s if the guessed demands are wrong",
                 show(sums->least).text, show(sums->most).text);
    const bool is_measured = gpu->origin[CV_SET_MEMORY_BANDWIDTH].provenance >= CV_FITTED;
    return (sums->before == 0 ||
            cv_note(notes, error, "Kernels that took %s are rescaled to %s on %s%s.%s",
                    show(sums->before).text, show(sums->after).text, name, range,
                    is_measured ? "" : " Its speed was not measured.")) &&
           (!sums->lacks_rate ||
            cv_note(notes, error,
                    "%s or the traced profile has no tensor-core rates (flops_fp16 and the like), "
                    "so matrix products follow 'flops', which may be far off.",
                    name)) &&
           (sums->kept == 0 ||
            cv_note(
                notes, error,
                "Kernels without a demand keep their traced %s, which may be wrong on another GPU.",
                show(sums->kept).text));
}

bool cv_rescale_kernels(cv_schedule *schedule, const cv_machine *from, const cv_machine *to,
                        cv_notes *notes, cv_error *error) {
    const uint32_t old_gpu = cv_machine_nth(from, CV_PART_GPU, 0),
                   new_gpu = cv_machine_nth(to, CV_PART_GPU, 0);
    if (old_gpu == CV_NONE || new_gpu == CV_NONE)
        return true;
    const cv_gpu_change change = {from->parts.at[old_gpu].value, to->parts.at[new_gpu].value};
    if (cv_is_same_speed(change))
        return true;
    if (!note_guesses(schedule, "Rescaling", 0, notes, error))
        return false;
    tally sums = {0};
    for (cv_call *call = schedule->calls.at; call < schedule->calls.at + schedule->calls.count;
         call++) {
        if (!(call->flags & CV_TIMED))
            continue;
        if (call->kind == CV_KERNEL && !cv_has_demand(&cv_detail_of(schedule, call)->demand))
            sums.kept += (double)call->time;
        else if ((call->kind == CV_KERNEL || call->kind == CV_D2D || call->kind == CV_MEMSET) &&
                 !rescale(schedule, call, change, &sums))
            return cv_out_of_memory(error);
    }
    return note_tally(&sums, to->name, &to->parts.at[new_gpu], notes, error);
}
