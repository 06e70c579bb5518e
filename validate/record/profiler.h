/* Reads the hardware's counters of one kernel at a time, with CUPTI's range profiler. Only a few
 * counters can be read at once, so CUPTI runs the kernel several times, and puts the GPU's memory
 * back in between. One thread at a time may call these, and nothing else may use the GPU from a
 * begin to its end. */
#ifndef CEVAL_VALIDATE_RECORD_PROFILER_H
#define CEVAL_VALIDATE_RECORD_PROFILER_H

#include "model/demand/counters.h"
#include "validate/record/recorder.h"

typedef struct {
    cv_refusal refusal;
    cv_error error;
} cv_profiler_failure;

/* Call just before a launch in that context. If it succeeds, call the next just after. */
bool cv_profiler_begin(CUcontext context, cv_profiler_failure *failure);
/* After CV_REFUSAL_EMPTY, and no other failure, later kernels may still be counted. */
bool cv_profiler_end(cv_counters *counted, cv_profiler_failure *failure);
/* Frees the GPU's counters for others, until the next begin. */
void cv_profiler_release(void);

#endif
