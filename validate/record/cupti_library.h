/* Finds CUPTI at run time, so that one build serves CUDA 11.8, 12 and 13. */
#ifndef CEVAL_VALIDATE_RECORD_CUPTI_LIBRARY_H
#define CEVAL_VALIDATE_RECORD_CUPTI_LIBRARY_H

#include "model/base/error.h"

/* A handle for dlsym. Takes the CUPTI that the process has loaded already. Otherwise takes the
 * newest that the driver can run: from beside this binary, from the folders that CEVAL_CUPTI_PATH
 * lists, from the system, or from where the build found it. */
void *cv_cupti_open(cv_error *error);

/* CUPTI loads the library for its counters by a name that has no version, and so may get another
 * toolkit's. This loads the one that lies beside it first, if there is one. */
void cv_cupti_load_metrics(void *cupti);

#endif
