/* What an import tells its user. */
#include "sim/import/import.h"

static const struct {
    const char *key, *what, *remedy;
} reasons[CV_LEFT_COUNT] = {
    [CV_LEFT_OTHER_PROCESS] = {"other_processes", "of other processes",
                               "; --process chooses another"},
    [CV_LEFT_OTHER_GPU] = {"other_gpus", "on other GPUs", ""},
    [CV_LEFT_OUT_OF_RANGE] = {"out_of_range", "outside the chosen step or time", ""},
    [CV_LEFT_UNSUPPORTED] = {"unsupported", "that ceval does not model, such as page migrations",
                             ""},
    [CV_LEFT_UNREADABLE] = {"unreadable", "without usable times", ""},
    [CV_LEFT_WAITS] = {"waits", NULL, NULL},
};

const char *cv_left_out_key(cv_left_out reason) { return reasons[reason].key; }

static const char *plural(uint32_t count) { return count == 1 ? "" : "s"; }

static bool note_lone_rank(const cv_import *import, cv_notes *notes, cv_error *error) {
    cv_text which = {""};
    if (import->has_rank && import->world_size && import->ranks.count)
        snprintf(which.text, sizeof which.text, "This is rank %u of %u. ", import->ranks.at[0],
                 import->world_size);
    return cv_note(
        notes, error,
        "%sNCCL's collectives run for %s, %s of the GPU's busy time. They keep their traced times, "
        "which "
        "include any waiting for other ranks: to tell that from transfer, give all ranks' traces "
        "or their folder.",
        which.text, cv_show_time(import->communicating).text,
        cv_show_share((double)import->communicating, (double)import->measured->active).text);
}

static bool note_ranks(const cv_import *import, cv_notes *notes, cv_error *error) {
    if (!import->meetings)
        return !import->collectives.count || note_lone_rank(import, notes, error);
    return (import->gpus >= import->world_size ||
            cv_note(notes, error,
                    "Only %u of the job's %u ranks are here. Waiting for the others still counts "
                    "as transfer, "
                    "and the real straggler may be among them.",
                    import->gpus, import->world_size)) &&
           (!import->incomplete_meetings ||
            cv_note(notes, error,
                    "%u of %u collectives lack a partner in the other traces. Their times include "
                    "any waiting for it.",
                    import->incomplete_meetings, import->meetings));
}

bool cv_import_note_gaps(const cv_import *import, cv_notes *notes, cv_error *error) {
    for (cv_left_out i = 0; i < CV_LEFT_COUNT; i++)
        if (import->left_out[i] && reasons[i].what &&
            !cv_note(notes, error, "Left out: %u operation%s %s%s.", import->left_out[i],
                     plural(import->left_out[i]), reasons[i].what, reasons[i].remedy))
            return false;
    return note_ranks(import, notes, error) && cv_counting_note(&import->counting, notes, error) &&
           (!import->has_aligned_clocks ||
            cv_note(
                notes, error,
                "The GPU's times were on another clock than the calls', as under WSL. They were "
                "lined up by the quickest start, so delays before work may be understated.")) &&
           (!import->is_amd ||
            cv_note(notes, error,
                    "This trace is from an AMD GPU. Its times are kept, but ceval's rules are "
                    "CUDA's and were never checked on AMD's runtime: take what-ifs as rough.")) &&
           (!import->driver_waits ||
            cv_note(
                notes, error,
                "%u kernel%s waited for another stream, though no call asks for that. The driver "
                "may do so when a kernel's first launch loads its module "
                "(CUDA_MODULE_LOADING=EAGER avoids it), or after an event in the default stream.",
                import->driver_waits, plural(import->driver_waits)));
}

bool cv_import_note_guesses(const cv_import *import, cv_notes *notes, cv_error *error) {
    const char *profile = import->profile.text;
    bool noted = true;
    if (!import->gpu_model)
        noted = cv_note(
            notes, error,
            "The trace does not name its GPU, so the profile %s is a guess; -m chooses another.",
            profile);
    else if (!import->is_known_gpu)
        noted = cv_note(
            notes, error,
            "ceval has no profile of the %s, so %s stands in as a guess; -m chooses another.",
            import->gpu_model, profile);
    return noted &&
           (import->guessed_link_rate == 0 ||
            cv_note(
                notes, error,
                "No large pinned copy shows the link's rate, so the %s of %s is a guess, on which "
                "the gain of pinning rests; --set link.upload=RATE and link.download=RATE give "
                "yours.",
                cv_show_rate(import->guessed_link_rate * (double)CV_SECOND).text, profile));
}

static void describe_count(FILE *out, const char *prefix, const char *what, uint32_t count) {
    if (count)
        fprintf(out, "%s%s: %u\n", prefix, what, count);
}

void cv_import_describe(const cv_import *import, const char *prefix, FILE *out) {
    describe_count(out, prefix, "Kernels whose demands are from the GPU's counters",
                   import->counting.counted);
    describe_count(out, prefix, "Waits and syncs inferred from order and timing",
                   import->inferred_waits);
    describe_count(out, prefix, "Waits and syncs with no target to be found",
                   import->left_out[CV_LEFT_WAITS]);
    describe_count(out, prefix, "Waits between threads, inferred", import->thread_handoffs);
    describe_count(out, prefix, "Graph launches that could only be written as their nodes",
                   import->flattened_graphs);
    describe_count(out, prefix, "Operations whose call the trace lacks", import->without_call);
    describe_count(out, prefix, "Operations cut short, having begun before the clock",
                   import->before_start);
    if (import->stalls)
        fprintf(out, "%sStalls that the trace does not explain: %u (%s)\n", prefix, import->stalls,
                cv_show_time(import->stalled).text);
    if (import->kept_contention)
        fprintf(out, "%sWork that competed for the GPU keeps its traced order and times.\n",
                prefix);
    cv_notes notes = {0};
    cv_error error;
    const bool whole = cv_import_note_gaps(import, &notes, &error) &&
                       cv_import_note_guesses(import, &notes, &error);
    for (uint32_t i = 0; i < notes.count; i++)
        fprintf(out, "%s%s\n", prefix, notes.at[i]);
    if (!whole)
        fprintf(out, "%sMore notes are missing: %s.\n", prefix, error.message);
    cv_notes_free(&notes);
}

cv_import_source cv_import_source_of(const cv_import *import) {
    cv_import_source source;
    snprintf(source.text, sizeof source.text,
             import->meetings ? "%u ranks on %s" : "process %u on %s",
             import->meetings ? import->gpus : import->process,
             import->gpu_model ? import->gpu_model : "an unnamed GPU");
    return source;
}

void cv_import_write(const cv_import *import, FILE *out) {
    fprintf(out, "# From %s of %s.\n", import->meetings ? "the traces" : "a trace",
            cv_import_source_of(import).text);
    cv_import_describe(import, "# ", out);
    cv_schedule_write(import->schedule, out);
}
