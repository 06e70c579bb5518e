/* Reads PyTorch's traces, one event at a time. `ceval record` writes the same format, and adds
 * the calls' arguments, the streams' flags and each event's process. */
#include "model/trace/kineto.h"

#include "model/base/interrupt.h"
#include "model/trace/read.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* Of a kernel's name, only the beginning tells a person anything. */
enum { NAME_BYTES = 4096 };

/* A frame of a recording's call stack, which calls name by its number. */
typedef struct {
    uint32_t process, site, row;
    cv_frame *frame;
} stack_row;

typedef struct {
    uint32_t call, pause;
} site_numbers;

typedef struct {
    cv_trace *trace;
    CV_ARRAY(stack_row) stacks;
    CV_ARRAY(site_numbers) call_sites; /* by call */
    cv_json_stream stream;
    uint32_t process;
    bool has_events, is_recording;
} reader;

typedef cv_kineto_event event;

static bool has(const cv_json_fields *object, const char *key) {
    return cv_json_field(object, key).text != NULL;
}

/* -1 when it is absent. */
static int64_t id_of(const cv_json_fields *object, const char *key) {
    return cv_json_to_id(cv_json_field(object, key));
}

static uint32_t count_of(const cv_json_fields *object, const char *key) {
    return cv_trace_count(cv_json_to_number(cv_json_field(object, key)), INT32_MAX);
}

static uint32_t volume_of(const cv_json_fields *object, const char *key) {
    cv_json_slice sides = cv_json_elements(cv_json_field(object, key));
    double volume = sides.length > 0;
    for (cv_json_slice side; (side = cv_json_next(&sides)).text;)
        volume *= cv_json_to_number(side);
    return cv_trace_count(volume, INT32_MAX);
}

/* Microseconds since 1970 with three decimals do not fit a double, so this reads the digits. */
static int64_t nanoseconds_of(const cv_json_fields *object, const char *key) {
    static const int64_t most_us = 4000000000000000;
    const cv_json_slice value = cv_json_field(object, key);
    const char *const text = value.text ? value.text + (*value.text == '"') : "";
    if (!isdigit((unsigned char)*text))
        return -1;
    const char *rest = text;
    int64_t whole = 0, picoseconds = 0;
    for (; isdigit((unsigned char)*rest); rest++)
        whole = whole < most_us ? 10 * whole + (*rest - '0') : whole;
    if (*rest == '.')
        for (int64_t digit = CV_US / 10; isdigit((unsigned char)*++rest); digit /= 10)
            picoseconds += (*rest - '0') * digit;
    if (*rest != 'e' && *rest != 'E')
        return whole < most_us ? whole * 1000 + (picoseconds + CV_NS / 2) / CV_NS : -1;
    const double microseconds = cv_json_to_number(value);
    return microseconds < (double)most_us ? llround(microseconds * 1000) : -1;
}

/* "Memcpy HtoD (Pageable -> Device)", where A is an array on the device and P a peer. */
static bool describe_copy(const char *name, cv_trace_work *work) {
    const char *to = strstr(name, "to");
    if (!to || to == name || !isupper((unsigned char)to[-1]) || !isupper((unsigned char)to[2]))
        return false;
    if (to[-1] == 'H')
        work->kind = to[2] == 'H' ? CV_H2H : CV_H2D;
    else if (to[2] == 'H')
        work->kind = CV_D2H;
    else
        work->kind = to[2] == 'P' ? CV_PEER : CV_D2D;
    work->flags = strstr(name, "Pageable") ? CV_PAGEABLE : 0;
    return true;
}

static uint32_t device_of(const event *row) {
    if (has(&row->args, "device"))
        return count_of(&row->args, "device");
    return has(&row->args, "inDevice") ? count_of(&row->args, "inDevice")
                                       : count_of(&row->fields, "pid");
}

static bool add_work(reader *self, const event *row, cv_kind kind) {
    const cv_json_fields *args = &row->args;
    cv_trace_work work = {
        .start = row->start,
        .end = row->end,
        .correlation = (uint64_t)CV_MAX(0, id_of(args, "correlation")),
        .stream = (uint64_t)id_of(args, "stream"),
        .bytes = id_of(args, "bytes"),
        .copies = kind == CV_COPY ? count_of(args, "copies") : 0,
        .process = count_of(&row->fields, "pid"),
        .device = device_of(row),
        .from = count_of(args, "fromDevice"),
        .to = count_of(args, "toDevice"),
        .blocks = volume_of(args, "grid"),
        .threads = volume_of(args, "block"),
        .shared_bytes = count_of(args, "shared memory"),
        .registers = count_of(args, "registers per thread"),
        .kind = (uint8_t)kind,
    };
    if (kind == CV_COPY && !describe_copy(row->name, &work)) {
        self->trace->unsupported++;
        return true;
    }
    return (kind != CV_KERNEL || (work.name = cv_trace_kernel_name(self->trace, row->name))) &&
           cv_kineto_collective(self->trace, row, &work.collective) &&
           cv_push(&self->trace->work, work);
}

static bool add_kernel(reader *self, const event *row) { return add_work(self, row, CV_KERNEL); }
static bool add_copy(reader *self, const event *row) { return add_work(self, row, CV_COPY); }
static bool add_fill(reader *self, const event *row) { return add_work(self, row, CV_MEMSET); }

static bool add_call(reader *self, const event *row) {
    self->process = count_of(&row->fields, "pid");
    cv_trace_call call = {
        .start = row->start,
        .end = row->end,
        .correlation = (uint64_t)CV_MAX(0, id_of(&row->args, "correlation")),
        .thread = (uint64_t)id_of(&row->fields, "tid"),
        .process = self->process,
    };
    if (self->is_recording) {
        call.bytes = id_of(&row->args, "bytes");
        call.launch = (uint64_t)CV_MAX(0, id_of(&row->args, "launch"));
        call.flags = (has(&row->args, "timing") ? CV_TIMING : 0) |
                     (has(&row->args, "loads") ? CV_FIRST_LAUNCH : 0);
        call.target = (cv_trace_target){.stream = (uint64_t)id_of(&row->args, "stream"),
                                        .object = (uint64_t)CV_MAX(0, id_of(&row->args, "object")),
                                        .device = count_of(&row->args, "device"),
                                        .has_stream = cv_trace_is_id(id_of(&row->args, "stream")),
                                        .has_device = cv_trace_is_id(id_of(&row->args, "device"))};
    }
    const uint32_t own = count_of(&row->args, "own_ns"), index = self->trace->calls.count;
    if (self->is_recording) {
        if (!cv_extend(&self->call_sites, (size_t)index + 1) ||
            (own && !cv_trace_add_overhead(self->trace, "ceval", call.thread, call.start - own,
                                           call.start)))
            return false;
        self->call_sites.at[index] =
            (site_numbers){count_of(&row->args, "site"), count_of(&row->args, "pause_site")};
    }
    return cv_trace_add_call(self->trace, row->name, call);
}

static bool add_stack_frame(reader *self, const event *row) {
    const stack_row added = {count_of(&row->fields, "pid"), count_of(&row->args, "site"),
                             self->stacks.count, cv_kineto_stack_frame(self->trace, row)};
    self->trace->has_stacks = true;
    return added.frame && cv_push(&self->stacks, added);
}

static int by_site(const void *left, const void *right) {
    const stack_row *a = left, *b = right;
    return a->process != b->process ? CV_COMPARE(a->process, b->process)
                                    : CV_COMPARE(a->site, b->site);
}

static int by_site_and_row(const void *left, const void *right) {
    const int order = by_site(left, right);
    return order ? order
                 : CV_COMPARE(((const stack_row *)left)->row, ((const stack_row *)right)->row);
}

static const cv_frame *stack_numbered(const reader *self, uint32_t process, uint32_t site) {
    const stack_row key = {.process = process, .site = site},
                    *found =
                        bsearch(&key, self->stacks.at, self->stacks.count, sizeof key, by_site);
    return found ? found->frame : NULL;
}

/* A stack's frames are logged from the innermost out. */
static void link_stacks(reader *self) {
    enum { DEEPEST = 512 };
    stack_row *const rows = self->stacks.at;
    if (!self->stacks.count)
        return;
    qsort(rows, self->stacks.count, sizeof *rows, by_site_and_row);
    uint32_t stacks = 1, depth = 0;
    cv_frame *inner = rows[0].frame;
    for (uint32_t i = 1; i < self->stacks.count; i++) {
        if (by_site(&rows[stacks - 1], &rows[i]) != 0) {
            rows[stacks++] = rows[i];
            depth = 0;
        } else if (++depth < DEEPEST) {
            inner->parent = rows[i].frame;
        }
        inner = rows[i].frame;
    }
    self->stacks.count = stacks;
    for (uint32_t i = 0; i < CV_MIN(self->trace->calls.count, self->call_sites.count); i++) {
        cv_trace_call *call = &self->trace->calls.at[i];
        call->stack = stack_numbered(self, call->process, self->call_sites.at[i].call);
        call->pause = stack_numbered(self, call->process, self->call_sites.at[i].pause);
    }
}

static cv_trace_note note_on(const event *row, const char *call, const char *stream) {
    const int64_t record = id_of(&row->args, "wait_on_cuda_event_record_corr_id");
    return (cv_trace_note){.correlation = (uint64_t)id_of(&row->args, call),
                           .target = {.stream = (uint64_t)id_of(&row->args, stream),
                                      .has_stream = cv_trace_is_id(id_of(&row->args, stream)),
                                      .object = cv_trace_is_id(record) ? (uint64_t)record : 0,
                                      .device = device_of(row)}};
}

/* Only a wait tells of the record that it binds to, so that record's correlation is the event. */
static bool add_sync(reader *self, const event *row) {
    cv_trace_note wait = note_on(row, "correlation", "stream");
    const cv_trace_note record =
        note_on(row, "wait_on_cuda_event_record_corr_id", "wait_on_stream");
    wait.target.has_device = cv_trace_is_id(id_of(&row->args, "device"));
    return cv_push(&self->trace->notes, wait) &&
           (!record.target.object || cv_push(&self->trace->notes, record));
}

static bool add_range(reader *self, const event *row) {
    if (row->end < 0)
        return true;
    const cv_trace_range range = {.start = row->start,
                                  .end = row->end,
                                  .name = cv_trace_text(self->trace, row->name),
                                  .process = count_of(&row->fields, "pid"),
                                  .loop = self->is_recording ? count_of(&row->args, "loop") : 0,
                                  .steps = self->is_recording ? count_of(&row->args, "steps") : 0};
    return range.name && cv_push(&self->trace->ranges, range) &&
           (range.steps || cv_kineto_add_operator(self->trace, row, CV_FRAME_RANGE));
}

static bool add_timing(reader *self, const event *row) {
    const cv_trace_timing timing = {row->end - row->start, count_of(&row->fields, "pid"),
                                    count_of(&row->args, "loop")};
    return row->end < 0 || cv_push(&self->trace->timings, timing);
}

static bool add_overhead(reader *self, const event *row) {
    return cv_trace_add_overhead(self->trace, row->name, (uint64_t)id_of(&row->fields, "tid"),
                                 row->start, row->end);
}

/* Steps were operators before there were annotations. */
static bool add_operator(reader *self, const event *row) {
    return cv_profiler_step_number(row->name)
               ? add_range(self, row)
               : cv_kineto_add_operator(self->trace, row, CV_FRAME_OPERATOR);
}

static bool add_python(reader *self, const event *row) {
    self->trace->has_stacks = true;
    return cv_kineto_add_python(self->trace, row);
}

static bool add_stream(reader *self, const event *row) {
    const cv_trace_stream stream = {
        .id = (uint64_t)id_of(&row->args, "stream"),
        .process = count_of(&row->fields, "pid"),
        .priority = has(&row->args, "priority") ? (int32_t)id_of(&row->args, "priority") : 0,
        .is_legacy = count_of(&row->args, "legacy"),
        .nonblocking = count_of(&row->args, "nonblocking"),
    };
    return cv_push(&self->trace->streams, stream);
}

static bool add_process(reader *self, const event *row) {
    self->trace->is_interpreted |= count_of(&row->args, "python") > 0;
    self->trace->asked_for_counters |= count_of(&row->args, "counters") > 0;
    return true;
}

/* A row that lacks a figure, or has an impossible one, leaves its kernel uncounted. */
static bool add_counters(reader *self, const event *row) {
    cv_trace_counters added = {.launch = (uint64_t)id_of(&row->args, "launch")};
    for (cv_kernel_counter i = 0; i < CV_COUNTER_COUNT; i++) {
        const cv_json_slice figure = cv_json_field(&row->args, cv_counter_key(i));
        added.counted.of[i] = cv_json_to_number(figure);
        if (!figure.text || !isfinite(added.counted.of[i]) || added.counted.of[i] < 0)
            return true;
    }
    return cv_push(&self->trace->counters, added);
}

static bool add_refusal(reader *self, const event *row) {
    cv_trace *trace = self->trace;
    if (trace->refusal)
        return true;
    cv_text reason;
    cv_json_to_text(cv_json_field(&row->args, "reason"), reason.text, sizeof reason.text);
    trace->refusal = CV_REFUSAL_FAILED;
    for (cv_refusal each = CV_REFUSAL_NONE + 1; each < CV_REFUSAL_COUNT; each++)
        if (strcmp(reason.text, cv_refusal_key(each)) == 0)
            trace->refusal = each;
    return (trace->refusal_detail = cv_trace_text(trace, row->name)) != NULL;
}

static bool add_named_device(reader *self, const char *name, const cv_json_fields *figures) {
    const cv_trace_device device = {
        .id = count_of(figures, "id"),
        .model = cv_trace_text(self->trace, name),
        .memory_size = id_of(figures, "totalGlobalMem"),
        .sms = count_of(figures, "numSms"),
        .threads_per_sm = count_of(figures, "maxThreadsPerMultiprocessor"),
        .blocks_per_sm = count_of(figures, "maxBlocksPerMultiprocessor"),
        .shared_per_sm = count_of(figures, "sharedMemPerMultiprocessor"),
        .registers_per_sm = count_of(figures, "regsPerMultiprocessor"),
        .copy_engines = count_of(figures, "copyEngines"),
        .compute_major = count_of(figures, "computeMajor"),
        .compute_minor = count_of(figures, "computeMinor"),
        .warp_threads = count_of(figures, "warpSize"),
    };
    return device.model && cv_push(&self->trace->devices, device);
}

static bool add_device_event(reader *self, const event *row) {
    return add_named_device(self, row->name, &row->args);
}

static const struct {
    const char *name;
    bool (*add)(reader *self, const event *row);
} categories[] = {
    {"cuda_runtime", add_call},
    {"cuda_driver", add_call},
    {"Runtime", add_call},
    {"kernel", add_kernel},
    {"gpu_memcpy", add_copy},
    {"Memcpy", add_copy},
    {"gpu_memset", add_fill},
    {"Memset", add_fill},
    {"cuda_sync", add_sync},
    {"cpu_op", add_operator},
    {"user_annotation", add_range},
    {"Operator", add_operator},
    {"cuda_stream", add_stream},
    {"cuda_process", add_process},
    {"cuda_device", add_device_event},
    {"python_function", add_python},
    {"overhead", add_overhead},
    {"untraced", add_timing},
    {"call_site", add_stack_frame},
    {"counters", add_counters},
    {"no_counters", add_refusal},
};

static bool split(reader *self, cv_json_slice object, cv_json_fields *fields) {
    return cv_json_split(object, fields) ||
           cv_json_stream_fail(&self->stream, "this is not valid JSON: an object's members must "
                                              "be \"key\": value, with commas between");
}

static bool read_object(reader *self, cv_json_fields *fields) {
    cv_json_slice value;
    return cv_json_stream_value(&self->stream, &value) && split(self, value, fields);
}

/* One pass splits an event, unless it is faulty or lies across the end of what has been read. */
static bool add_event(reader *self) {
    event row;
    char name[NAME_BYTES];
    const size_t length =
        cv_json_split_event(cv_json_stream_ahead(&self->stream), &row.fields, &row.args);
    cv_json_stream_skip(&self->stream, length);
    if (!length && !read_object(self, &row.fields))
        return false;
    cv_json_to_text(cv_json_field(&row.fields, "cat"), name, sizeof name);
    for (size_t i = 0; i < CV_LENGTH(categories); i++) {
        if ((*name | 0x20) != (*categories[i].name | 0x20) ||
            strcasecmp(name, categories[i].name) != 0)
            continue;
        row.name = cv_json_to_text(cv_json_field(&row.fields, "name"), name, sizeof name);
        row.start = nanoseconds_of(&row.fields, "ts");
        const int64_t duration = nanoseconds_of(&row.fields, "dur");
        row.end = row.start < 0 || duration < 0 ? -1 : row.start + duration;
        return (length || split(self, cv_json_field(&row.fields, "args"), &row.args)) &&
               (categories[i].add(self, &row) || cv_out_of_memory(self->stream.error));
    }
    return true;
}

static bool add_device(reader *self) {
    cv_json_fields figures;
    char name[NAME_BYTES];
    return read_object(self, &figures) &&
           (add_named_device(self,
                             cv_json_to_text(cv_json_field(&figures, "name"), name, sizeof name),
                             &figures) ||
            cv_out_of_memory(self->stream.error));
}

typedef bool (*adder)(reader *self);

/* Some versions leave a comma after the last element. */
static bool read_array(reader *self, adder add) {
    cv_json_stream *stream = &self->stream;
    if (!cv_json_stream_take(stream, '['))
        return cv_json_stream_value(stream, NULL);
    self->has_events |= add == add_event;
    while (!cv_json_stream_take(stream, ']')) {
        if (!add(self) || !cv_carry_on(stream->error))
            return false;
        if (!cv_json_stream_take(stream, ',') && cv_json_stream_peek(stream) != ']')
            return cv_json_stream_expected(stream, "',' or ']'");
    }
    return true;
}

static bool read_events(reader *self) { return read_array(self, add_event); }
static bool read_devices(reader *self) { return read_array(self, add_device); }
static bool skip_value(reader *self) { return cv_json_stream_value(&self->stream, NULL); }

static bool read_format(reader *self) {
    self->is_recording = true;
    return skip_value(self);
}

static bool read_memory_setting(reader *self) {
    cv_json_slice value;
    if (!cv_json_stream_value(&self->stream, &value))
        return false;
    self->trace->has_memory = cv_json_to_number(value) > 0;
    return true;
}

static bool read_job(reader *self) {
    cv_json_fields job;
    if (!read_object(self, &job))
        return false;
    self->trace->has_rank = id_of(&job, "rank") >= 0;
    self->trace->rank = count_of(&job, "rank");
    self->trace->world_size = count_of(&job, "world_size");
    return true;
}

static const struct {
    const char *key;
    bool (*read)(reader *self);
} members[] = {{"traceEvents", read_events},
               {"deviceProperties", read_devices},
               {"distributedInfo", read_job},
               {"profile_memory", read_memory_setting},
               {"ceval_recording", read_format}};

static bool read_member(reader *self) {
    cv_json_stream *stream = &self->stream;
    cv_json_slice key;
    if (cv_json_stream_peek(stream) != '"')
        return cv_json_stream_expected(stream, "a key in quotes");
    if (!cv_json_stream_value(stream, &key))
        return false;
    cv_text name;
    cv_json_to_text(key, name.text, sizeof name.text);
    if (!cv_json_stream_take(stream, ':'))
        return cv_json_stream_expected(stream, "':'");
    for (size_t i = 0; i < CV_LENGTH(members); i++)
        if (strcmp(name.text, members[i].key) == 0)
            return members[i].read(self);
    return skip_value(self);
}

static bool read_root(reader *self) {
    cv_json_stream *stream = &self->stream;
    if (cv_json_stream_peek(stream) == '[')
        return read_array(self, add_event);
    if (!cv_json_stream_take(stream, '{'))
        return cv_json_stream_fail(
            stream, "%s: expected PyTorch's JSON or a SQLite export of Nsight Systems",
            cv_json_stream_peek(stream) == EOF ? "the file is empty" : "this is not a trace");
    while (!cv_json_stream_take(stream, '}')) {
        if (!read_member(self))
            return false;
        if (!cv_json_stream_take(stream, ',') && cv_json_stream_peek(stream) != '}')
            return cv_json_stream_expected(stream, "',' or '}'");
    }
    return true;
}

static bool finish(reader *self, cv_error *error) {
    cv_trace *trace = self->trace;
    if (!self->has_events)
        return cv_fail_in(error, trace->name, "this JSON is not a trace: it has no traceEvents");
    /* Reading to the very end also has zlib verify its checksum. */
    if (cv_json_stream_peek(&self->stream) != EOF || self->stream.failed)
        return cv_json_stream_fail(&self->stream, "more follows the end of the trace");
    if (!cv_trace_nest_frames(trace))
        return cv_out_of_memory(error);
    if ((trace->has_all_waits = self->is_recording)) {
        trace->profiler = CV_PROFILER_RECORDER;
        link_stacks(self);
        if (trace->counters.count)
            qsort(trace->counters.at, trace->counters.count, sizeof *trace->counters.at,
                  cv_compare_launches);
        cv_trace_align_clocks(trace);
        return trace->work.count || cv_fail_in(error, trace->name, "the recording has no GPU work");
    }
    if (!trace->work.count)
        return cv_fail_in(error, trace->name,
                          "the trace has no GPU work; profile with activities=["
                          "ProfilerActivity.CPU, ProfilerActivity.CUDA]");
    trace->is_interpreted = true;
    /* A file holds one process, which the GPU's events do not name. */
    for (uint32_t i = 0; i < trace->calls.count; i++)
        trace->calls.at[i].process = self->process;
    for (uint32_t i = 0; i < trace->notes.count; i++)
        trace->notes.at[i].process = self->process;
    for (uint32_t i = 0; i < trace->work.count; i++)
        trace->work.at[i].process = self->process;
    return true;
}

bool cv_trace_read_kineto(cv_trace *trace, const char *path, cv_error *error) {
    reader self = {.trace = trace};
    const bool read = cv_json_stream_open(&self.stream, path, trace->name, error) &&
                      read_root(&self) && finish(&self, error);
    cv_json_stream_close(&self.stream);
    free(self.stacks.at);
    free(self.call_sites.at);
    return read;
}
