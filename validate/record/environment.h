/* How ceval instructs the library that CUDA loads into the program. */
#ifndef CEVAL_VALIDATE_RECORD_ENVIRONMENT_H
#define CEVAL_VALIDATE_RECORD_ENVIRONMENT_H

/* The file to which every process appends its events: one JSON object and a comma a line. */
#define CV_RECORD_LOG "CEVAL_RECORD_LOG"
/* The range to record, if not everything, and how many passes through it to let go by. */
#define CV_RECORD_RANGE "CEVAL_RECORD_RANGE"
#define CV_RECORD_SKIP "CEVAL_RECORD_SKIP"
/* Each counts if it is set: look for the program's loop and time it; take no call stacks. */
#define CV_RECORD_LOOP "CEVAL_RECORD_LOOP"
#define CV_RECORD_NO_SITES "CEVAL_RECORD_NO_SITES"
/* For counters the program runs twice. If the first of these is set, calls are logged with the
 * names of their launches. The second is a file of those names, each a uint64_t, in rising order:
 * those launches are then counted, and nothing else is logged. */
#define CV_RECORD_NAMES "CEVAL_RECORD_NAMES"
#define CV_RECORD_COUNT "CEVAL_RECORD_COUNT"

/* Of the event that says why counters are missing. */
#define CV_REFUSAL_CATEGORY "no_counters"

/* The name of the range from cudaProfilerStart to cudaProfilerStop. */
#define CV_PROFILER_RANGE "cudaProfilerStart"

/* A recording begins so. Format 2 added call sites, the recorder's own time and timed passes. */
#define CV_RECORDING_HEAD "{\"ceval_recording\":2,\"traceEvents\":["

#endif
