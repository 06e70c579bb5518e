#include "sim/import/counting.h"

#include <string.h>

static const struct {
    const char *why, *remedy;
} refusals[CV_REFUSAL_COUNT] = {
    [CV_REFUSAL_NONE] = {"the counted run did not launch them",
                         "Make the program launch the same kernels in every run, or mark a part "
                         "that does and name it with --range"},
    [CV_REFUSAL_PERMISSION] = {"this user may not read the GPU's counters, NVIDIA's "
                               "ERR_NVGPUCTRPERM",
                               "Record as root (in a container, with --cap-add SYS_ADMIN), or have "
                               "the module nvidia loaded with "
                               "NVreg_RestrictProfilingToAdminUsers=0"},
    [CV_REFUSAL_BUSY] = {"something else was using the GPU's counters",
                         "Stop other profilers, and pause DCGM with 'dcgmi profile --pause'"},
    [CV_REFUSAL_OLD_CUPTI] = {"this CUPTI is too old",
                              "Counters need that of CUDA 12.6 or later: use a PyTorch built for "
                              "it, or for other programs name its folder in CEVAL_CUPTI_PATH"},
    [CV_REFUSAL_EMPTY] =
        {"CUPTI gave no usable counts",
         "Try a CUPTI as new as the driver, with its own libnvperf_host.so beside it"},
    [CV_REFUSAL_FAILED] =
        {"CUPTI could not read the GPU's counters",
         "Try as root. Sandboxes such as gVisor, and some virtual or shared GPUs, "
         "have none: if Nsight Compute fails here too, record on another machine"},
    [CV_REFUSAL_INTERRUPTED] = {"the counted run was cut short",
                                "The program must be able to run twice, and go on until its "
                                "kernels have been counted"},
};

void cv_counting_add(cv_counting *sum, const cv_counting *more) {
    sum->counted += more->counted;
    sum->nodes += more->nodes;
    sum->unlike += more->unlike;
    sum->missing += more->missing;
    if (!sum->refusal) {
        sum->refusal = more->refusal;
        memcpy(sum->detail, more->detail, sizeof sum->detail);
    }
}

static bool note(uint32_t count, const char *why, const char *detail, const char *remedy,
                 cv_notes *notes, cv_error *error) {
    return !count ||
           cv_note(notes, error, "No counters for %u kernel%s: %s%s%s%s. %s.", count,
                   count == 1 ? ", whose demand is a guess" : "s, whose demands are guesses", why,
                   *detail ? " (" : "", detail, *detail ? ")" : "", remedy);
}

bool cv_counting_note(const cv_counting *counting, cv_notes *notes, cv_error *error) {
    return note(counting->missing, refusals[counting->refusal].why, counting->detail,
                refusals[counting->refusal].remedy, notes, error) &&
           note(counting->unlike,
                "the times in the counted run were too far from the recorded ones", "",
                "Give both runs the same input and seed, and the GPU to themselves; a kernel that "
                "depends on a warm cache cannot be counted",
                notes, error) &&
           note(counting->nodes, "a graph's nodes cannot be counted", "",
                "Record the program without graphs", notes, error);
}
