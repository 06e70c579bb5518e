/* Lets a running program record a part of itself, as Python does through ctypes. */
#include "validate/record/environment.h"
#include "validate/record/recorder.h"

#include "model/base/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CEVAL_RECORD_FIND_LOOP = 1, CEVAL_RECORD_NO_SITES = 2 };

/* Each returns NULL, or a message that lasts until the next call. One thread calls both, and each
 * first waits for that thread's GPU. After the stop, `path` is a trace that ceval reads. */
CV_EXPORTED const char *ceval_record_start(const char *path, int flags);
CV_EXPORTED const char *ceval_record_stop(void);

static struct {
    int file;
    cv_error error;
} recording = {.file = -1};

static bool put(const char *text) {
    return write(recording.file, text, strlen(text)) == (ssize_t)strlen(text) ||
           cv_fail_errno(&recording.error, "write", "the recording");
}

static void close_file(void) {
    cv_log_use(-1);
    close(recording.file);
    recording.file = -1;
}

const char *ceval_record_start(const char *path, int flags) {
    const cv_recording_options options = {.finds_loop = flags & CEVAL_RECORD_FIND_LOOP,
                                          .takes_sites = !(flags & CEVAL_RECORD_NO_SITES),
                                          .is_late = true};
    if (recording.file >= 0 || getenv(CV_RECORD_LOG))
        return "this process is being recorded already";
    if ((recording.file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) < 0) {
        (void)cv_fail_errno(&recording.error, "write", path);
        return recording.error.message;
    }
    cv_wait_for_gpu();
    cv_log_use(recording.file);
    if (put(CV_RECORDING_HEAD) && cv_recording_start(options, &recording.error))
        return NULL;
    close_file();
    return recording.error.message;
}

const char *ceval_record_stop(void) {
    if (recording.file < 0)
        return "no recording has been started";
    cv_wait_for_gpu();
    cv_recording_stop();
    /* Every event ends in a comma. */
    const bool is_whole = put("\n{}]}\n");
    close_file();
    return is_whole ? NULL : recording.error.message;
}
