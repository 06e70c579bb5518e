/* What the stand-in's range profiler needs of its driver. */
#ifndef CEVAL_TESTS_FAKE_CUPTI_FAKE_H
#define CEVAL_TESTS_FAKE_CUPTI_FAKE_H

/* If set, sees every kernel that runs, and gives the microseconds that it takes instead. */
extern int (*fake_on_kernel)(int us);

#endif
