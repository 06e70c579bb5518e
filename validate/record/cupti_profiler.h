/* The binary interface of CUPTI's range profiler, which came with CUDA 12.6. It is declared here
 * because NVIDIA's header for the host's half compiles only as C++, and so that a build with an
 * older toolkit can still count with the CUPTI that a program brings.
 *
 * Each function takes one block of arguments, whose `size` reaches to the end of its last member.
 * Later versions only add members. tests/cli/test_counters.py compares these with the toolkit's. */
#ifndef CEVAL_VALIDATE_RECORD_CUPTI_PROFILER_H
#define CEVAL_VALIDATE_RECORD_CUPTI_PROFILER_H

#include <stddef.h>
#include <stdint.h>

enum { CV_RANGE_PER_KERNEL = 1, CV_REPLAY_EACH_KERNEL = 2 };

/* X(function, its last member, its members) */
/* clang-format off */
#define CV_PROFILER_FUNCTIONS(X) \
    X(cuptiProfilerInitialize, reserved, ) \
    X(cuptiDeviceGetChipName, chip, size_t device; const char *chip;) \
    X(cuptiProfilerGetCounterAvailability, image, void *context; size_t bytes; uint8_t *image;) \
    X(cuptiProfilerHostInitialize, host, \
      int kind; const char *chip; const uint8_t *availability; void *host;) \
    X(cuptiProfilerHostDeinitialize, host, void *host;) \
    X(cuptiProfilerHostGetBaseMetrics, count, \
      void *host; int kind; const char **names; size_t count;) \
    X(cuptiProfilerHostConfigAddMetrics, count, void *host; const char **names; size_t count;) \
    X(cuptiProfilerHostGetConfigImageSize, bytes, void *host; size_t bytes;) \
    X(cuptiProfilerHostGetConfigImage, image, void *host; size_t bytes; uint8_t *image;) \
    X(cuptiProfilerHostEvaluateToGpuValues, values, \
      void *host; const uint8_t *image; size_t bytes; size_t range; const char **names; \
      size_t count; double *values;) \
    X(cuptiRangeProfilerEnable, profiler, void *context; void *profiler;) \
    X(cuptiRangeProfilerDisable, profiler, void *profiler;) \
    X(cuptiRangeProfilerGetCounterDataSize, bytes, \
      void *profiler; const char **names; size_t count; size_t most_ranges; uint32_t most_nodes; \
      size_t bytes;) \
    X(cuptiRangeProfilerCounterDataImageInitialize, image, \
      void *profiler; size_t bytes; uint8_t *image;) \
    X(cuptiRangeProfilerSetConfig, level, \
      void *profiler; size_t config_bytes; const uint8_t *config; size_t bytes; uint8_t *image; \
      int ranges; int replay; size_t most_ranges; uint16_t levels; uint16_t first_level; \
      size_t pass; uint16_t level;) \
    X(cuptiRangeProfilerStart, profiler, void *profiler;) \
    X(cuptiRangeProfilerStop, is_complete, \
      void *profiler; size_t pass; size_t level; uint8_t is_complete;) \
    X(cuptiRangeProfilerDecodeData, dropped, void *profiler; size_t dropped;) \
    X(cuptiRangeProfilerGetCounterDataInfo, ranges, \
      const uint8_t *image; size_t bytes; size_t ranges;)

#define CV_DECLARE(function, last, members) \
    typedef struct { \
        size_t size; \
        void *reserved; \
        members \
    } cv_##function; \
    enum { CV_SIZE_##function = offsetof(cv_##function, last) + sizeof((cv_##function *)0)->last };
/* clang-format on */
CV_PROFILER_FUNCTIONS(CV_DECLARE)
#undef CV_DECLARE

#endif
