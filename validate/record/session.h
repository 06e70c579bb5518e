/* Runs a program with the recorder's library in it, and gathers what its processes logged. */
#ifndef CEVAL_VALIDATE_RECORD_SESSION_H
#define CEVAL_VALIDATE_RECORD_SESSION_H

#include "model/base/error.h"
#include "model/base/paths.h"

#include <sys/types.h>

typedef struct {
    cv_path library;
    char *const *command; /* ends with NULL */
    const char *range;    /* the only part to record, or NULL */
    uint32_t skip;        /* passes through it */
    bool finds_loop;      /* without a range: traces a few of its steps, and times the rest */
    bool omits_sites;
    bool will_count;    /* cv_session_count is to follow */
    bool leaves_stdout; /* to ceval: the program writes to standard error instead */
    /* Set by cv_session_run: */
    FILE *log;
    int ending;        /* as from waitpid */
    bool must_stop;    /* this process was told to, by more than Ctrl-C */
    off_t input_start; /* where standard input stood, or -1 if it cannot go back */
} cv_session;

/* Returns when the program has ended, in whatever way. Meanwhile, signals that ask this process
 * to stop go to the program instead. */
bool cv_session_run(cv_session *session, cv_error *error);

/* Runs the program again, with its standard output thrown away, and adds to the log the counters of
 * the launches so named, or why there are none. Sorts the names. */
bool cv_session_count(const cv_session *session, uint64_t *launches, size_t count, cv_error *error);

typedef struct {
    uint64_t devices, ranges, work; /* events */
} cv_session_counts;

/* Writes the log as a trace, without any line that a dying process cut off. */
cv_session_counts cv_session_write(const cv_session *session, FILE *out);
void cv_session_close(cv_session *session);

#endif
