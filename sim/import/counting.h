/* How far the kernels of a recording with counters got theirs, and what a user is told of that. */
#ifndef CEVAL_SIM_IMPORT_COUNTING_H
#define CEVAL_SIM_IMPORT_COUNTING_H

#include "model/demand/counters.h"
#include "sim/import/notes.h"

/* Zero unless counters were asked for. Each kernel but a collective's is in one of the counts. */
typedef struct {
    uint32_t counted;
    uint32_t nodes;   /* of graphs, which cannot be counted */
    uint32_t unlike;  /* that did other work in the counted run */
    uint32_t missing; /* from it */
    cv_refusal refusal;
    char detail[128]; /* of the refusal */
} cv_counting;

void cv_counting_add(cv_counting *sum, const cv_counting *more);
/* Says why demands are still guesses, and what to do about it. */
bool cv_counting_note(const cv_counting *counting, cv_notes *notes, cv_error *error);

#endif
