/* Turns a trace into a schedule whose simulation replays it from its dependencies.
 * Time is O(n log n) and memory O(n) in the trace's rows. */
#ifndef CEVAL_SIM_IMPORT_IMPORT_H
#define CEVAL_SIM_IMPORT_IMPORT_H

#include "model/machine/machine.h"
#include "model/rules/occupancy.h"
#include "model/timeline.h"
#include "model/trace/steps.h"
#include "sim/import/counting.h"
#include "sim/import/notes.h"

/* For `step`: a few warmed-up steps of the program's loop, or everything if it has none. */
#define CV_STEADY_STEPS "auto"

/* Zeroed, it takes everything that the busiest process did, unless a recording traced only some
 * steps of a loop: then those. */
typedef struct {
    const char *step; /* a range's name, N for "ProfilerStep#N", or CV_STEADY_STEPS */
    cv_time from, to; /* work issued in this time, counted from the first; `to` 0 is the end */
    bool has_process, has_gpu;
    uint32_t process, gpu;
    /* Keeps the traced outcome of competing for multiprocessors and engines, as inferred waits,
     * where otherwise the simulator would work it out again. */
    bool keep_contention;
    /* A part of that: kernels keep in their times what they lost to each other's demands. */
    bool keep_slowdowns;
} cv_import_options;

typedef enum {
    CV_LEFT_OTHER_PROCESS,
    CV_LEFT_OTHER_GPU,
    CV_LEFT_OUT_OF_RANGE,
    CV_LEFT_UNSUPPORTED,
    CV_LEFT_UNREADABLE,
    CV_LEFT_WAITS, /* waits and syncs whose target could be neither read nor inferred */
    CV_LEFT_COUNT
} cv_left_out;

/* What a trace tells of one collective. Zero is "not told". */
typedef struct {
    uint32_t call; /* in the schedule */
    cv_kind kind;
    int64_t bytes;
    uint32_t group; /* a hash of its name */
    uint32_t group_size;
} cv_traced_collective;

typedef struct {
    cv_schedule *schedule; /* owns its strings; `machine`, `measured` and `overrides` are set */
    cv_timeline *measured; /* one span for each call */
    const char *gpu_model; /* or NULL */
    cv_text profile;       /* the name of the one that it was imported for */
    uint32_t process, gpus;
    int64_t origin;             /* the trace's nanosecond at which the clock starts */
    CV_ARRAY(uint64_t) threads; /* the trace's number for each of the schedule's */
    cv_step_span chosen; /* the time that was taken; `count` is 0 unless it was chosen as steps */
    uint32_t left_out[CV_LEFT_COUNT];
    uint32_t inferred_waits; /* statements marked `inferred`, apart from those between threads */
    uint32_t driver_waits;   /* those of them that a recording shows the program did not ask for */
    uint32_t thread_handoffs;
    uint32_t graph_launches;
    uint32_t flattened_graphs; /* those of them that the language cannot hold as graphs */
    uint32_t without_call;     /* operations whose call the trace lacks */
    uint32_t before_start;     /* those of them that began before the clock, and were cut short */
    uint32_t stalls;           /* delays that nothing in the trace explains */
    cv_time stalled;
    cv_counting counting;
    CV_ARRAY(uint64_t) uncounted; /* the names of the launches that another run could count */
    bool kept_contention;
    bool is_known_gpu;               /* the profile is of the trace's kind of GPU */
    bool is_amd, has_aligned_clocks; /* as in the trace */
    double guessed_link_rate; /* the profile's, if large copies cross the link but none shows its
                                 rate */
    /* Of a job: the rank on each GPU, and how many the job had if a trace tells, else 0. A single
     * trace has one rank, whose collectives keep their traced times. */
    CV_ARRAY(uint32_t) ranks;
    uint32_t world_size;
    bool has_rank;                              /* a single trace tells its own */
    CV_ARRAY(cv_traced_collective) collectives; /* of a single trace */
    uint32_t meetings, incomplete_meetings;     /* of a job: see job.h */
    cv_time communicating;                      /* measured, with any collective running */
    struct {
        cv_time makespan, active;
        bool rests_on_order; /* of the copy channels */
    } replay;                /* of the schedule as it was imported */
} cv_import;

/* Imports for the nearest profile in the folder `shipped`, and fills `replay`. The simulator first
 * gets to work out for itself how work competed; if that replays badly, and keep_contention does
 * better, that is used. The result does not borrow from the trace. Free it even after a failure. */
bool cv_import_trace(const cv_trace *trace, cv_import_options options, const char *shipped,
                     cv_import *import, cv_error *error);

/* Simulates the schedule on its own machine, to fill `replay` and the schedule's checksum. */
bool cv_import_replay(cv_import *import, const char *shipped, cv_error *error);

/* The profile in the folder `shipped` that is most like the chosen work's GPUs. */
cv_machine *cv_trace_nearest_machine(const cv_trace *trace, const cv_import_options *options,
                                     const char *shipped, cv_error *error);

/* One import, with no replay. The schedule's `traced` lines hold what the trace shows of `machine`.
 */
bool cv_import_on(const cv_trace *trace, const cv_import_options *options,
                  const cv_machine *machine, cv_import *import, cv_error *error);
void cv_import_free(cv_import *import);

/* Makes `measured` of a span for each of the schedule's calls, and leaves NULL in their place.
 * False without memory, as is the next. */
bool cv_import_take_spans(cv_import *import, cv_span **spans);
/* Adds a rank's number and its counts to a job's. */
bool cv_import_add_rank(cv_import *job, const cv_import *rank);

/* A traced kernel did run, so a need of its block that this GPU cannot meet is left out. */
cv_block cv_block_that_launches(const double *gpu, cv_block block);

/* Whether the profile's first GPU is of the kind that a driver calls `model`, which may be NULL. */
bool cv_is_profile_of(const cv_machine *machine, const char *model);

/* What a user must know before trusting any answer: what was left out, and what the trace could not
 * tell. The second adds what was guessed of the traced machine. */
bool cv_import_note_gaps(const cv_import *import, cv_notes *notes, cv_error *error);
bool cv_import_note_guesses(const cv_import *import, cv_notes *notes, cv_error *error);
/* Those sentences and counts of all that was inferred, one a line, each after `prefix`. */
void cv_import_describe(const cv_import *import, const char *prefix, FILE *out);
/* "process 12 on Tesla T4", or "8 ranks on Tesla T4". */
typedef struct {
    char text[2 * sizeof(cv_text)];
} cv_import_source;
cv_import_source cv_import_source_of(const cv_import *import);
/* A key for JSON: "other_gpus". */
const char *cv_left_out_key(cv_left_out reason);
/* The schedule, under that description as a comment. */
void cv_import_write(const cv_import *import, FILE *out);

#endif
