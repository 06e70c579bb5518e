/* Starts the recording when CUDA starts, and saves it however the program ends. */
#include "model/base/units.h"
#include "validate/record/environment.h"
#include "validate/record/recorder.h"

#include <signal.h>
#include <stdlib.h>

enum { LAST_SAVE_MS = 2000 };

static void at_exit(void) { cv_recording_flush(30 * LAST_SAVE_MS); }

static bool is_fault(int number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
}

static void before_dying(int number) {
    struct sigaction current;
    /* A later handler that passes the signal on to this one may mean the program to live. */
    if (!is_fault(number) && sigaction(number, NULL, &current) == 0 &&
        current.sa_handler != before_dying)
        return;
    cv_recording_flush(LAST_SAVE_MS);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_deaths(void) {
    static const int fatal[] = {SIGABRT, SIGBUS,  SIGFPE,  SIGHUP,  SIGILL,
                                SIGINT,  SIGPIPE, SIGQUIT, SIGSEGV, SIGTERM};
    for (size_t i = 0; i < CV_LENGTH(fatal); i++) {
        struct sigaction current;
        if (sigaction(fatal[i], NULL, &current) == 0 && current.sa_handler == SIG_DFL)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = before_dying}, NULL);
    }
}

/* The driver calls this, in the library that CUDA_INJECTION64_PATH names. */
CV_EXPORTED int InitializeInjection(void);

int InitializeInjection(void) {
    const cv_recording_options options = {.finds_loop = getenv(CV_RECORD_LOOP) != NULL,
                                          .takes_sites = !getenv(CV_RECORD_NO_SITES),
                                          .names_launches = getenv(CV_RECORD_NAMES) != NULL};
    const char *to_count = getenv(CV_RECORD_COUNT);
    cv_error error;
    if (!cv_log_open())
        return 1;
    if (to_count) {
        if (!cv_counting_start(to_count, &error))
            cv_counting_refuse(CV_REFUSAL_FAILED, error.message);
    } else if (cv_recording_start(options, &error)) {
        atexit(at_exit);
        catch_deaths();
    } else if (error.status == CV_MACHINE_FAILED) {
        cv_log_warn("%s", error.message);
    }
    return 1;
}
