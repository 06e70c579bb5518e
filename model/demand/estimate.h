/* Works out a traced kernel's demand. `gpu` is the settings of the GPU that it ran on. */
#ifndef CEVAL_MODEL_DEMAND_ESTIMATE_H
#define CEVAL_MODEL_DEMAND_ESTIMATE_H

#include "model/demand/operators.h"
#include "model/rules/occupancy.h"

typedef struct {
    uint32_t blocks;
    cv_block block;
    double time; /* of its body, alone; above 0 */
} cv_timed_launch;

/* Whether its blocks are as large as those of a library's matrix products. */
bool cv_looks_like_product(cv_block block);

/* Whether it has exactly the blocks that fill the GPU, and so probably hands tiles to them. */
bool cv_looks_persistent(const double *gpu, const cv_timed_launch *launch);

/* From the kernel's part of its operator's work. If that is unknown, or cannot have been done in
 * the time, from the launch alone, and then `work->is_guess` is set. */
cv_demand cv_estimate_demand(const double *gpu, const cv_timed_launch *launch, cv_work *work);

/* Keep the text of an imported schedule short, and within its limits. */
double cv_in_hundredths(double share);
int64_t cv_in_round_bytes(double bytes);

#endif
