/* The second run of `ceval record --counters`: nothing is timed, and the launches that ceval lists
 * are counted, each with the GPU to itself. */
#include "model/base/output.h"
#include "model/base/units.h"
#include "validate/record/environment.h"
#include "validate/record/profiler.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    /* A counted launch holds it alone, and all other calls that issue work share it. */
    pthread_rwlock_t gpu;
    const uint64_t *wanted; /* in rising order */
    size_t count;
    _Atomic size_t left; /* 0 once counting is over, for whatever reason */
} state = {.gpu = PTHREAD_RWLOCK_INITIALIZER};

/* Of this thread. One of the driver's calls may make another. */
static _Thread_local struct {
    uint64_t launch; /* that is being counted, or 0 */
    uint32_t depth;
} inside;

bool cv_counting_open(const char *list, cv_error *error) {
    const int file = open(list, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return cv_fail_errno(error, "read", list);
    const size_t bytes = (size_t)lseek(file, 0, SEEK_END);
    state.wanted = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    const bool opened = state.wanted != MAP_FAILED || cv_fail_errno(error, "read", list);
    state.left = state.count = opened ? bytes / sizeof *state.wanted : 0;
    close(file);
    return opened;
}

static void log_refusal(cv_refusal refusal, const char *detail) {
    cv_log((cv_log_event){.category = CV_REFUSAL_CATEGORY, .name = detail}, "\"reason\":\"%s\"",
           cv_refusal_key(refusal));
    cv_log_flush();
}

void cv_counting_refuse(cv_refusal refusal, const char *detail) {
    state.left = 0;
    log_refusal(refusal, detail);
    cv_log_warn("cannot read the GPU's counters (%s); the program may be stopped now", detail);
}

static void give_up(const cv_profiler_failure *failure) {
    cv_profiler_release();
    cv_counting_refuse(failure->refusal, failure->error.message);
}

/* Saved at once, so that the program may end in any way. */
static void log_counters(uint64_t launch, const cv_counters *counted) {
    char figures[CV_COUNTER_COUNT * 48];
    size_t length = 0;
    for (cv_kernel_counter i = 0; i < CV_COUNTER_COUNT; i++) {
        /* A share is in whole millionths, since the program's locale may write a decimal comma. */
        const double value = fmin(fmax(counted->of[i], 0), 1e18);
        const bool is_share = value < 2;
        length += (size_t)snprintf(figures + length, sizeof figures - length, ",\"%s\":%lld%s",
                                   cv_counter_key(i), llround(is_share ? value * 1e6 : value),
                                   is_share && value > 0 ? "e-6" : "");
    }
    cv_log((cv_log_event){.category = "counters", .name = "counters"}, "\"launch\":%" PRIu64 "%s",
           launch, figures);
    cv_log_flush();
}

static bool is_wanted(uint64_t launch) {
    return launch && state.left &&
           bsearch(&launch, state.wanted, state.count, sizeof launch, cv_compare_launches);
}

void cv_counting_enter(CUcontext context, uint64_t launch) {
    if (inside.depth++)
        return;
    if (!is_wanted(launch)) {
        pthread_rwlock_rdlock(&state.gpu);
        return;
    }
    pthread_rwlock_wrlock(&state.gpu);
    if (!state.left)
        return;
    /* A copy that is still running would be counted too, and undone with the kernel's writes. */
    cv_wait_for_gpu();
    cv_profiler_failure failure;
    if (cv_profiler_begin(context, &failure))
        inside.launch = launch;
    else
        give_up(&failure);
}

static void end_launch(void) {
    cv_profiler_failure failure;
    cv_counters counted;
    cv_wait_for_gpu();
    if (cv_profiler_end(&counted, &failure)) {
        log_counters(inside.launch, &counted);
    } else if (failure.refusal == CV_REFUSAL_EMPTY) {
        log_refusal(failure.refusal, failure.error.message);
    } else {
        give_up(&failure);
        return;
    }
    if (--state.left)
        return;
    cv_profiler_release();
    if (getenv(CV_RECORD_LOOP) || getenv(CV_RECORD_RANGE))
        cv_log_warn("counting is over; the program may be stopped now");
}

void cv_counting_leave(void) {
    if (!inside.depth || --inside.depth)
        return;
    if (inside.launch)
        end_launch();
    inside.launch = 0;
    pthread_rwlock_unlock(&state.gpu);
}

void cv_counting_lose_context(void) {
    if (inside.depth)
        return;
    pthread_rwlock_wrlock(&state.gpu);
    cv_profiler_release();
    pthread_rwlock_unlock(&state.gpu);
}
