#include "model/trace/trace.h"

#include "model/base/hash.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 96, NOTABLE_CALL_NS = 100000 };

struct cv_trace_string {
    UT_hash_handle hh;
    char text[];
};

struct cv_trace_code {
    UT_hash_handle hh;
    cv_code code;
    char key[];
};

void cv_trace_free(cv_trace *trace) {
    void *tables[] = {trace->calls.at,   trace->notes.at,   trace->work.at,
                      trace->streams.at, trace->devices.at, trace->ranges.at,
                      trace->frames.at,  trace->timings.at, trace->counters.at};
    for (size_t i = 0; i < CV_LENGTH(tables); i++)
        free(tables[i]);
    HASH_CLEAR(hh, trace->strings);
    for (size_t i = 0; i < CV_LENGTH(trace->codes); i++)
        HASH_CLEAR(hh, trace->codes[i]);
    cv_arena_free(&trace->arena);
    *trace = (cv_trace){0};
}

/* The bytes of the UTF-8 character at `text`, or 0 if it is malformed or a control character. */
static size_t printable_length(const unsigned char *text) {
    static const uint32_t least[] = {0, 0, 0xA0, 0x800, 0x10000};
    if (*text < 0x80)
        return *text >= ' ' && *text != 0x7F;
    if (*text < 0xC0 || *text > 0xF4)
        return 0;
    const size_t length = 2U + (*text >= 0xE0) + (*text >= 0xF0);
    uint32_t code = *text & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

const char *cv_trace_text(cv_trace *trace, const char *text) {
    char clean[LONGEST_TEXT + 4];
    size_t length = 0;
    while (*text && length < LONGEST_TEXT) {
        const size_t step = printable_length((const unsigned char *)text);
        memcpy(clean + length, step ? text : "?", CV_MAX(step, 1));
        length += CV_MAX(step, 1);
        text += CV_MAX(step, 1);
    }
    struct cv_trace_string *string;
    HASH_FIND(hh, trace->strings, clean, length, string);
    if (string)
        return string->text;
    if (!(string = cv_arena_alloc(&trace->arena, sizeof *string + length + 1)))
        return NULL;
    memcpy(string->text, clean, length);
    HASH_ADD_KEYPTR(hh, trace->strings, string->text, length, string);
    return cv_hash_added(string) ? string->text : NULL;
}

const char *cv_trace_path(cv_trace *trace, const char *path, size_t length) {
    static const char cut[] = "...";
    char text[LONGEST_TEXT + 1];
    const size_t skipped = length > LONGEST_TEXT ? length - LONGEST_TEXT + strlen(cut) : 0;
    snprintf(text, sizeof text, "%s%.*s", skipped ? cut : "", (int)(length - skipped),
             path + skipped);
    return cv_trace_text(trace, text);
}

cv_code *cv_trace_code(cv_trace *trace, cv_frame_kind kind, const void *key, size_t length) {
    struct cv_trace_code *entry;
    HASH_FIND(hh, trace->codes[kind], key, length, entry);
    if (entry)
        return &entry->code;
    if (!(entry = cv_arena_alloc(&trace->arena, sizeof *entry + length)))
        return NULL;
    memcpy(entry->key, key, length);
    entry->code.kind = kind;
    HASH_ADD_KEYPTR(hh, trace->codes[kind], entry->key, length, entry);
    return cv_hash_added(entry) ? &entry->code : NULL;
}

const cv_code *cv_trace_named_code(cv_trace *trace, cv_frame_kind kind, const char *name) {
    cv_code *code = cv_trace_code(trace, kind, name, strlen(name));
    return code && (code->name || (code->name = cv_trace_text(trace, name))) ? code : NULL;
}

bool cv_trace_add_overhead(cv_trace *trace, const char *what, uint64_t thread, int64_t start,
                           int64_t end) {
    static const char *const own[] = {"*Buffer Request", "*Buffer Flush", "*Instrumentation",
                                      "*Resource", "ceval"};
    bool is_own = false;
    for (size_t i = 0; i < CV_LENGTH(own); i++)
        is_own |= fnmatch(own[i], what, FNM_CASEFOLD) == 0;
    if (!is_own || start < 0 || end < start)
        return true;
    const cv_frame frame = {.start = start,
                            .end = end,
                            .code = cv_trace_named_code(trace, CV_FRAME_PROFILER, what),
                            .thread = (uint32_t)thread};
    return frame.code && cv_push(&trace->frames, frame);
}

/* A function that counts only where the trace names its stream. */
enum { IN_STREAM = 1 << 7 };

/* By the name after "cuda", "cu" or AMD's "hip". The first match counts. */
static const struct {
    const char *pattern;
    uint8_t api;
    uint16_t flags;
} functions[] = {
    {"LaunchCooperativeKernel", CV_API_ISSUE, CV_COOPERATIVE},
    {"Launch*", CV_API_ISSUE, 0},
    {"GraphLaunch", CV_API_ISSUE, CV_IN_GRAPH},
    {"Memcpy*Async", CV_API_ISSUE, 0},
    {"Memcpy*", CV_API_ISSUE, CV_BLOCKING_CALL},
    {"Memset*", CV_API_ISSUE, 0},
    {"EventRecord*", CV_API_RECORD, 0},
    {"StreamWaitEvent", CV_API_WAIT, 0},
    {"StreamSynchronize", CV_API_SYNC_STREAM, 0},
    {"EventSynchronize", CV_API_SYNC_EVENT, 0},
    {"DeviceSynchronize", CV_API_SYNC_DEVICE, 0},
    {"ThreadSynchronize", CV_API_SYNC_DEVICE, 0},
    {"CtxSynchronize", CV_API_SYNC_DEVICE, 0},
    {"Mem*Alloc*Async", CV_API_ALLOC, IN_STREAM},
    {"MemFreeAsync", CV_API_FREE, IN_STREAM},
    {"M*Async", CV_API_OTHER, 0},
    {"HostRegister", CV_API_REGISTER, 0},
    {"MemHostRegister", CV_API_REGISTER, 0},
    {"HostUnregister", CV_API_UNREGISTER, 0},
    {"MemHostUnregister", CV_API_UNREGISTER, 0},
    {"MallocHost", CV_API_ALLOC, CV_PINNED},
    {"MemAllocHost", CV_API_ALLOC, CV_PINNED},
    {"HostMalloc", CV_API_ALLOC, CV_PINNED},
    {"HostFree", CV_API_FREE, CV_PINNED},
    {"HostAlloc", CV_API_ALLOC, CV_PINNED},
    {"MemHostAlloc", CV_API_ALLOC, CV_PINNED},
    {"Malloc*", CV_API_ALLOC, 0},
    {"MemAlloc*", CV_API_ALLOC, 0},
    {"FreeHost", CV_API_FREE, CV_PINNED},
    {"MemFreeHost", CV_API_FREE, CV_PINNED},
    {"Free", CV_API_FREE, 0},
    {"MemFree", CV_API_FREE, 0},
    /* Profilers name functions that are newer than they are so; any may have issued work. */
    {"INVALID", CV_API_ISSUE, 0},
};

static void classify(const char *name, cv_trace_call *call) {
    if (strncmp(name, "cu", 2) == 0)
        name += strncmp(name, "cuda", 4) == 0 ? 4 : 2;
    else if (strncmp(name, "hip", 3) == 0)
        name += 3;
    for (size_t i = 0; i < CV_LENGTH(functions); i++)
        if (functions[i].pattern[0] == name[0] && fnmatch(functions[i].pattern, name, 0) == 0) {
            const bool is_unplaced = functions[i].flags & IN_STREAM && !call->target.has_stream;
            call->api = is_unplaced ? CV_API_OTHER : functions[i].api;
            call->flags |= functions[i].flags & (uint16_t)~IN_STREAM;
            return;
        }
    call->api = strstr(name, "Launch") ? CV_API_ISSUE : CV_API_OTHER;
}

bool cv_trace_add_call(cv_trace *trace, const char *function, cv_trace_call call) {
    char name[LONGEST_TEXT] = {0};
    memcpy(name, function, CV_MIN(strcspn(function, "_"), sizeof name - 1));
    classify(name, &call);
    trace->is_amd |= strncmp(name, "hip", 3) == 0;
    if (call.start < 0 || call.end < call.start)
        return true;
    if (call.api == CV_API_OTHER && call.end - call.start < NOTABLE_CALL_NS) {
        const cv_frame query = {.start = call.start,
                                .end = call.end,
                                .code = cv_trace_named_code(trace, CV_FRAME_QUERY, name),
                                .thread = (uint32_t)call.thread};
        return query.code && cv_push(&trace->frames, query);
    }
    return (call.name = cv_trace_text(trace, name)) && cv_push(&trace->calls, call);
}
