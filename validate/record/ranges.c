/* The chosen range is traced once, and its later passes are timed with tracing off. */
#include "model/base/units.h"
#include "validate/record/environment.h"
#include "validate/record/recorder.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TIMED = 5000 };

struct cv_range {
    uint64_t start;
    bool is_chosen, is_timed;
    char name[];
};

static struct {
    const char *name;    /* NULL: everything is recorded */
    atomic_long to_skip; /* then falls below 0, and counts the later passes */
    atomic_bool is_open;
    bool is_unlogged;             /* in the run that counts */
    _Atomic uint32_t first, last; /* the correlations of the calls made while it was open */
} chosen = {.first = UINT32_MAX};

__attribute__((constructor)) static void read_choice(void) {
    const char *name = getenv(CV_RECORD_RANGE), *skip = getenv(CV_RECORD_SKIP);
    chosen.name = name ? strdup(name) : NULL;
    chosen.to_skip = skip ? strtol(skip, NULL, 10) : 0;
    chosen.is_open = !chosen.name;
    chosen.is_unlogged = getenv(CV_RECORD_COUNT) != NULL;
}

static void log_range(const cv_range *range, uint64_t end) {
    if (chosen.is_unlogged)
        return;
    /* A range that began before CUDA did is taken to begin with it. */
    const uint64_t start = CV_MAX(range->start, cv_recording_began());
    cv_log((cv_log_event){"user_annotation", range->name, start, end, 0}, "%s",
           range->is_chosen ? "\"loop\":1" : "");
}

cv_range *cv_range_begin(const char *name) {
    cv_range *range = malloc(sizeof *range + strlen(name) + 1);
    if (!range)
        return NULL;
    memcpy(range->name, name, strlen(name) + 1);
    const long to_skip = chosen.name && strcmp(name, chosen.name) == 0 ? chosen.to_skip-- : 1;
    range->is_chosen = to_skip == 0;
    range->is_timed = to_skip < 0 && to_skip > -MOST_TIMED && cv_tracing_now() == CV_TRACING_OFF;
    range->start = cv_now();
    if (range->is_chosen) {
        chosen.is_open = true;
        log_range(range, 0); /* in case the program never leaves it */
    }
    return range;
}

void cv_range_end(cv_range *range) {
    if (!range)
        return;
    if (range->is_timed)
        cv_log((cv_log_event){"untraced", range->name, range->start, cv_now(), 0}, "\"loop\":1");
    else if (chosen.is_open && (chosen.name || cv_tracing_now() == CV_TRACING_ON))
        log_range(range, cv_now());
    if (range->is_chosen) {
        chosen.is_open = false;
        cv_ask_for_tracing(CV_TRACING_OFF);
    }
    free(range);
}

bool cv_is_in_chosen_range(void) { return chosen.is_open; }

bool cv_admit_call(uint32_t correlation) {
    if (!chosen.is_open || cv_tracing_now() != CV_TRACING_ON)
        return false;
    for (uint32_t seen = chosen.first;
         correlation < seen && !atomic_compare_exchange_weak(&chosen.first, &seen, correlation);) {
    }
    for (uint32_t seen = chosen.last;
         correlation > seen && !atomic_compare_exchange_weak(&chosen.last, &seen, correlation);) {
    }
    return true;
}

bool cv_admits_work(uint32_t correlation) {
    return !chosen.name || (correlation >= chosen.first && correlation <= chosen.last);
}
