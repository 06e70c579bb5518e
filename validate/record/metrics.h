/* Which of a chip's metrics, by NVIDIA's names, make up the figures of model/demand/counters.h. */
#ifndef CEVAL_VALIDATE_RECORD_METRICS_H
#define CEVAL_VALIDATE_RECORD_METRICS_H

#include "model/base/error.h"
#include "model/demand/counters.h"

enum { CV_MOST_METRICS = 32 };

typedef struct {
    const char *names[CV_MOST_METRICS]; /* last for ever */
    uint8_t rows[CV_MOST_METRICS];
    size_t count;
} cv_metrics;

/* From the base names that a chip offers. Fails if one that every demand needs is missing. */
bool cv_metrics_choose(const char *const *offered, size_t count, cv_metrics *chosen,
                       cv_error *error);
/* `values` has one for each name. Fails if any is no number, as when a counter overflowed. */
bool cv_metrics_gather(const cv_metrics *chosen, const double *values, cv_counters *counted,
                       cv_error *error);

#endif
