/* Events gather in memory and are appended in whole lines, so that processes can share a file. */
#include "model/base/array.h"
#include "model/base/units.h"
#include "validate/record/environment.h"
#include "validate/record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ARGS_BYTES = 768, LINE_BYTES = 1536, MOST_PENDING = 32 << 20 };

typedef CV_ARRAY(char) text;
typedef CV_ARRAY(cv_logged_call) calls;

static struct {
    pthread_mutex_t adding, writing;
    text pending, spare;
    calls pending_calls, spare_calls;
    atomic_int file;
    pid_t process;
    bool has_failed;
} state = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, .file = -1};

static _Thread_local pid_t thread;

void cv_log_warn(const char *format, ...) {
    char message[LINE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    fprintf(stderr, "ceval record: %s\n", message);
}

/* The parent writes what was pending, and its other threads may have held the locks. */
static void start_afresh(void) {
    pthread_mutex_init(&state.adding, NULL);
    pthread_mutex_init(&state.writing, NULL);
    state.pending = state.spare = (text){0};
    state.pending_calls = state.spare_calls = (calls){0};
    state.process = getpid();
    thread = 0;
}

static void open_once(void) {
    const char *path = getenv(CV_RECORD_LOG);
    state.process = getpid();
    pthread_atfork(NULL, NULL, start_afresh);
    state.file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (path && state.file < 0)
        cv_log_warn("process %d is not recorded: cannot open %s: %s", state.process, path,
                    strerror(errno));
}

bool cv_log_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_once);
    return state.file >= 0;
}

void cv_log_use(int file) {
    cv_log_open();
    pthread_mutex_lock(&state.writing);
    pthread_mutex_lock(&state.adding);
    state.pending.count = state.pending_calls.count = 0;
    state.has_failed = false;
    state.file = file;
    pthread_mutex_unlock(&state.adding);
    pthread_mutex_unlock(&state.writing);
}

static void write_out(const text *lines) {
    for (size_t done = 0; done < lines->count && !state.has_failed;) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(write(state.file, lines->at + done, lines->count - done));
        if ((state.has_failed = count < 0))
            cv_log_warn("the recording ends here: %s", strerror(errno));
        done += (size_t)count;
    }
}

/* A long text is cut between two UTF-8 characters. */
cv_escaped cv_escape(const char *plain) {
    enum { LONGEST_CHARACTER = 4 };
    cv_escaped out;
    size_t length = 0;
    for (const unsigned char *at = (const unsigned char *)plain; *at; at++) {
        if (length + 3 > sizeof out.text - ((*at & 0xC0) == 0x80 ? 0 : LONGEST_CHARACTER))
            break;
        if (*at == '"' || *at == '\\')
            out.text[length++] = '\\';
        out.text[length++] = (char)(*at < ' ' ? '?' : *at);
    }
    out.text[length] = '\0';
    return out;
}

static void spell_times(cv_log_event event, char *out, size_t size) {
    const uint64_t lasted = event.end - event.start;
    if (!event.start)
        snprintf(out, size, "\"M\"");
    else if (event.end < event.start)
        snprintf(out, size, "\"i\",\"ts\":%" PRIu64 ".%03u", event.start / 1000,
                 (unsigned)(event.start % 1000));
    else
        snprintf(out, size, "\"X\",\"ts\":%" PRIu64 ".%03u,\"dur\":%" PRIu64 ".%03u",
                 event.start / 1000, (unsigned)(event.start % 1000), lasted / 1000,
                 (unsigned)(lasted % 1000));
}

static uint32_t this_thread(void) { return (uint32_t)(thread ? thread : (thread = gettid())); }

/* Beginning with the line end keeps this line apart from one that a killed process cut off. */
static text spell(cv_log_event event, const char *args, char line[LINE_BYTES]) {
    char times[80];
    spell_times(event, times, sizeof times);
    const uint64_t track = event.track ? event.track : this_thread();
    const int length =
        snprintf(line, LINE_BYTES,
                 "\n{\"ph\":%s,\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%d,\"tid\":%" PRIu64
                 ",\"args\":{%s}},",
                 times, event.category, cv_escape(event.name).text, state.process,
                 track == CV_NO_THREAD ? 0 : track, args);
    return (text){line, (uint32_t)CV_MIN(length, LINE_BYTES - 1), 0};
}

static bool add_call(text *lines, const cv_logged_call *call) {
    char args[ARGS_BYTES], line[LINE_BYTES];
    int length = snprintf(
        args, sizeof args, "\"correlation\":%u,\"site\":%u,\"pause_site\":%u,\"own_ns\":%u%s%s",
        call->correlation, call->site, call->pause_site, call->own,
        call->has_timing ? ",\"timing\":1" : "", call->loads_module ? ",\"loads\":1" : "");
    if (call->launch)
        length += snprintf(args + length, sizeof args - (size_t)length, ",\"launch\":%" PRIu64,
                           call->launch);
    if (call->has_arguments)
        snprintf(args + length, sizeof args - (size_t)length,
                 ",\"stream\":%d,\"device\":%d,\"object\":%" PRIu64 ",\"bytes\":%" PRIu64,
                 (int)call->stream, (int)call->device, call->object, call->bytes);
    const text added =
        spell((cv_log_event){"cuda_driver", call->name, call->start, call->end, call->thread}, args,
              line);
    return cv_append(lines, &added);
}

void cv_log_flush(void) {
    pthread_mutex_lock(&state.writing);
    pthread_mutex_lock(&state.adding);
    text lines = state.pending;
    calls made = state.pending_calls;
    state.pending = state.spare;
    state.pending_calls = state.spare_calls;
    pthread_mutex_unlock(&state.adding);
    bool kept = true;
    for (uint32_t i = 0; kept && i < made.count; i++)
        kept = add_call(&lines, &made.at[i]);
    if (!kept)
        cv_log_warn("out of memory: some calls are not recorded");
    if (state.file >= 0)
        write_out(&lines);
    lines.count = made.count = 0;
    state.spare = lines;
    state.spare_calls = made;
    pthread_mutex_unlock(&state.writing);
}

void cv_log_call(cv_logged_call call) {
    call.thread = this_thread();
    pthread_mutex_lock(&state.adding);
    const bool kept = cv_push(&state.pending_calls, call);
    pthread_mutex_unlock(&state.adding);
    if (!kept)
        cv_log_warn("out of memory: %s is not recorded", call.name);
}

void cv_log(cv_log_event event, const char *format, ...) {
    char args[ARGS_BYTES], line[LINE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(args, sizeof args, format, values);
    va_end(values);
    const text added = spell(event, args, line);
    pthread_mutex_lock(&state.adding);
    const bool kept = cv_append(&state.pending, &added),
               is_full = state.pending.count > MOST_PENDING;
    pthread_mutex_unlock(&state.adding);
    if (!kept)
        cv_log_warn("out of memory: %s is not recorded", event.name);
    if (is_full)
        cv_log_flush();
}
