/* Starts CUPTI, and runs the thread that does whatever would slow or endanger the program's own. */
#include "model/base/units.h"
#include "validate/record/cupti_library.h"
#include "validate/record/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

/* SIGKILL and _exit give no notice, and lose what ended since the last save. */
enum {
    SAVE_EVERY_NS = 200000000,
    SEARCH_EVERY_NS = 5000000,
    SAMPLE_EVERY_NS = 500000,
    SECOND_NS = 1000000000
};

cv_cupti_functions cv_cupti;

static struct {
    pid_t process; /* a forked child inherits the handlers, but neither CUDA nor the thread */
    sem_t wake;
    bool finds_loop, samples_pauses;
    _Atomic uint64_t began;
    _Atomic cv_tracing now, wanted;
    atomic_bool is_ending, has_ended;
} state;

static uint64_t system_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

uint64_t cv_now(void) {
    uint64_t now = 0;
    if (state.began)
        cv_cupti.cuptiGetTimestamp(&now);
    return now;
}

void cv_wait_for_gpu(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    int (*synchronize)(void) = driver ? dlsym(driver, "cuCtxSynchronize") : NULL;
    if (synchronize)
        synchronize();
}

uint64_t cv_recording_began(void) { return state.began; }

cv_tracing cv_tracing_now(void) {
    const cv_tracing now = state.now;
    return now == state.wanted ? now : CV_TRACING_CHANGING;
}

void cv_ask_for_tracing(cv_tracing wanted) {
    if (state.process != getpid() || state.wanted == CV_TRACING_OVER)
        return;
    state.wanted = wanted;
    sem_post(&state.wake);
}

static void save(bool is_last) {
    cv_log_flush();
    cv_collect_work(is_last);
    cv_log_flush();
}

static void change_tracing(void) {
    const cv_tracing wanted = state.wanted, before = state.now;
    if (wanted == before)
        return;
    state.now = CV_TRACING_CHANGING;
    if (wanted == CV_TRACING_OVER) {
        cv_ignore_calls();
        cv_log_warn("the loop has been measured; the program may be stopped now");
    }
    if (wanted == CV_TRACING_ON || before == CV_TRACING_ON)
        cv_time_work(wanted == CV_TRACING_ON);
    if (wanted != CV_TRACING_ON)
        save(false); /* now, rather than in a pass that is being timed */
    state.now = wanted;
}

static void *supervise(void *unused) {
    for (uint64_t saved = system_time(), searched = 0; !state.is_ending;) {
        const bool searches = state.finds_loop && state.now == CV_TRACING_ON;
        const bool samples = state.samples_pauses && state.now == CV_TRACING_ON;
        const uint64_t wait = searches ? SEARCH_EVERY_NS : SAVE_EVERY_NS,
                       next = system_time() + (samples ? SAMPLE_EVERY_NS : wait);
        sem_timedwait(&state.wake,
                      &(struct timespec){(time_t)(next / SECOND_NS), (long)(next % SECOND_NS)});
        if (samples && !state.is_ending)
            cv_pauses_tick();
        if (searches && !state.is_ending && system_time() - searched >= SEARCH_EVERY_NS) {
            cv_loop_search();
            searched = system_time();
        }
        change_tracing();
        if (system_time() - saved >= SAVE_EVERY_NS) {
            save(false);
            saved = system_time();
        }
    }
    save(true);
    state.has_ended = true;
    return unused;
}

/* The thread takes none of the program's signals. */
static bool start_thread(cv_error *error) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(&thread, NULL, supervise, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return (started && pthread_detach(thread) == 0) ||
           cv_fail(error, CV_MACHINE_FAILED, "cannot start the thread that saves the recording");
}

static bool load_cupti(cv_error *error) {
    void *library = cv_cupti.library = cv_cupti_open(error);
    if (!library)
        return false;
#define FIND(name) (cv_cupti.name = dlsym(library, #name))
#define REQUIRE(name) \
    if (!FIND(name)) \
        return cv_fail(error, CV_MACHINE_FAILED, "this CUPTI is too old: it lacks %s", #name);
    CV_CUPTI_FUNCTIONS(REQUIRE)
    FIND(cuptiGetVersion);
    FIND(cuptiActivityEnableAndDump);
    FIND(cuptiActivityRegisterTimestampCallback);
    return true;
}

static bool explain_refusal(CUptiResult result, cv_error *error) {
    const char *reason = "an unknown error";
    cv_cupti.cuptiGetResultString(result, &reason);
    return cv_fail(error, CV_MACHINE_FAILED,
                   "CUPTI refused to trace (%s); is another profiler running? Once used, PyTorch's "
                   "stays unless TEARDOWN_CUPTI=1 is set",
                   reason);
}

static bool watch(cv_recording_options options, cv_error *error) {
    CUptiResult result = cv_watch_calls(options);
    const bool is_subscribed = result == CUPTI_SUCCESS;
    /* PyTorch's profiler leaves CUPTI counting processor cycles. */
    if (is_subscribed && options.is_late && cv_cupti.cuptiActivityRegisterTimestampCallback)
        cv_cupti.cuptiActivityRegisterTimestampCallback(system_time);
    if (is_subscribed && (result = cv_watch_work(options.is_late)) == CUPTI_SUCCESS) {
        uint64_t now = 0;
        cv_cupti.cuptiGetTimestamp(&now);
        state.began = CV_MAX(now, 1);
        return true;
    }
    if (is_subscribed)
        cv_unwatch_calls();
    return explain_refusal(result, error);
}

bool cv_recording_start(cv_recording_options options, cv_error *error) {
    if (state.process == getpid())
        return cv_fail(error, CV_BAD_INPUT, "this process is being recorded already");
    state.finds_loop = options.finds_loop;
    state.now = state.wanted = CV_TRACING_ON;
    state.is_ending = state.has_ended = false;
    sem_init(&state.wake, 0, 0);
    cv_sites_start();
    state.samples_pauses = options.takes_sites && cv_pauses_start();
    if (!load_cupti(error) ||
        !(!options.finds_loop || cv_loop_start() || cv_out_of_memory(error)) ||
        !watch(options, error) || !start_thread(error))
        return false;
    state.process = getpid();
    cv_log((cv_log_event){.category = "cuda_process", .name = program_invocation_short_name},
           "\"python\":%d%s", cv_runs_python(), options.names_launches ? ",\"counters\":1" : "");
    return true;
}

bool cv_counting_start(const char *list, cv_error *error) {
    if (!cv_counting_open(list, error) || !load_cupti(error))
        return false;
    const CUptiResult result =
        cv_watch_calls((cv_recording_options){.names_launches = true, .counts = true});
    return result == CUPTI_SUCCESS || explain_refusal(result, error);
}

void cv_recording_flush(int milliseconds) {
    if (getpid() != state.process)
        return;
    state.is_ending = true;
    sem_post(&state.wake);
    while (!state.has_ended && milliseconds-- > 0)
        poll(NULL, 0, 1);
}

void cv_recording_stop(void) {
    cv_unwatch_calls();
    cv_recording_flush(INT32_MAX);
    cv_unwatch_work();
    cv_loop_stop();
    state.process = 0;
}
