#include "validate/record/session.h"

#include "model/base/array.h"
#include "model/base/output.h"
#include "model/base/units.h"
#include "model/demand/counters.h"
#include "validate/record/environment.h"
#include "validate/record/symbols.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SETTINGS = 9 };

typedef struct {
    char own[SETTINGS][PATH_MAX + 32];
    CV_ARRAY(char *) all;
} environment;

/* These files have no name, so that an interruption leaves nothing behind. */
static bool open_unnamed(FILE **file, cv_error *error) {
    return ((*file = tmpfile()) && fcntl(fileno(*file), F_SETFD, FD_CLOEXEC) == 0) ||
           cv_fail_errno(error, "write", "a temporary file");
}

/* Launchers close inherited files, so the program's processes open them through this one's. */
static cv_text path_of(FILE *file) {
    cv_text path = {""};
    if (file)
        snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", getpid(), fileno(file));
    return path;
}

static bool prepare(const cv_session *session, FILE *to_count, environment *out) {
    const cv_text log = path_of(session->log), list = path_of(to_count);
    char skip[16];
    snprintf(skip, sizeof skip, "%u", session->skip);
    const char *const settings[SETTINGS][2] = {
        {"CUDA_INJECTION64_PATH=", session->library.text},
        {"NVTX_INJECTION64_PATH=", session->library.text},
        {CV_RECORD_LOG "=", log.text},
        {CV_RECORD_NAMES "=", session->will_count ? "1" : NULL},
        {CV_RECORD_COUNT "=", to_count ? list.text : NULL},
        {CV_RECORD_RANGE "=", session->range},
        {CV_RECORD_SKIP "=", skip},
        {CV_RECORD_LOOP "=", session->finds_loop && !session->range ? "1" : NULL},
        {CV_RECORD_NO_SITES "=", session->omits_sites ? "1" : NULL}};
    for (char **variable = environ; *variable; variable++) {
        bool is_replaced = false;
        for (size_t i = 0; i < SETTINGS; i++)
            is_replaced |= strncmp(*variable, settings[i][0], strlen(settings[i][0])) == 0;
        if (!is_replaced && !cv_push(&out->all, *variable))
            return false;
    }
    for (size_t i = 0; i < SETTINGS; i++) {
        if (!settings[i][1])
            continue;
        snprintf(out->own[i], sizeof out->own[i], "%s%s", settings[i][0], settings[i][1]);
        if (!cv_push(&out->all, out->own[i]))
            return false;
    }
    return cv_push(&out->all, NULL);
}

static bool ends_session(int number) { return number > 0 && number != SIGCHLD && number != SIGINT; }

/* The terminal signals the program itself, so only what a process sent is passed on. */
static void wait_for(pid_t program, const sigset_t *watched, cv_session *session) {
    while (waitpid(program, &session->ending, WNOHANG) == 0) {
        siginfo_t received;
        const int number = sigwaitinfo(watched, &received);
        if (number > 0 && number != SIGCHLD && received.si_code == SI_USER)
            kill(program, number);
        session->must_stop |= ends_session(number);
    }
    for (int number; (number = sigtimedwait(watched, NULL, &(struct timespec){0})) > 0;)
        session->must_stop |= ends_session(number);
}

static bool run_program(cv_session *session, char *const *variables, bool is_repeat,
                        cv_error *error) {
    static const int signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t watched, before;
    sigemptyset(&watched);
    for (size_t i = 0; i < CV_LENGTH(signals); i++)
        sigaddset(&watched, signals[i]);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the exit status would be lost */
    sigprocmask(SIG_BLOCK, &watched, &before);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (is_repeat)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    else if (session->leaves_stdout)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t program;
    const int code = posix_spawnp(&program, session->command[0], &actions, &attributes,
                                  session->command, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (code == 0)
        wait_for(program, &watched, session);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return code == 0 ||
           cv_fail(error, CV_BAD_INPUT, "cannot start %s: %s", session->command[0], strerror(code));
}

static bool run(cv_session *session, FILE *to_count, cv_error *error) {
    environment variables = {0};
    const bool ran = (prepare(session, to_count, &variables) || cv_out_of_memory(error)) &&
                     run_program(session, variables.all.at, to_count != NULL, error);
    free(variables.all.at);
    return ran;
}

bool cv_session_run(cv_session *session, cv_error *error) {
    session->input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    return open_unnamed(&session->log, error) && run(session, NULL, error);
}

static bool log_interruption(const cv_session *session, const char *what, int number,
                             cv_error *error) {
    return (fseek(session->log, 0, SEEK_END) == 0 &&
            fprintf(session->log,
                    "\n{\"ph\":\"M\",\"cat\":\"" CV_REFUSAL_CATEGORY "\",\"name\":\"%s%.0d\","
                    "\"pid\":0,\"tid\":0,\"args\":{\"reason\":\"%s\"}},",
                    what, number, cv_refusal_key(CV_REFUSAL_INTERRUPTED)) > 0 &&
            fflush(session->log) == 0) ||
           cv_fail_errno(error, "write", "a temporary file");
}

static bool run_again(const cv_session *session, FILE *to_count, cv_error *error) {
    cv_session again = *session;
    if (session->input_start >= 0)
        lseek(STDIN_FILENO, session->input_start, SEEK_SET);
    if (!run(&again, to_count, error))
        return log_interruption(session, "the program could not be started again", 0, error);
    if (WIFSIGNALED(again.ending))
        return log_interruption(session, "signal ", WTERMSIG(again.ending), error);
    return !again.ending ||
           log_interruption(session, "exit status ", WEXITSTATUS(again.ending), error);
}

bool cv_session_count(const cv_session *session, uint64_t *launches, size_t count,
                      cv_error *error) {
    if (session->must_stop)
        return log_interruption(session, "ceval was told to stop before it began", 0, error);
    qsort(launches, count, sizeof *launches, cv_compare_launches);
    FILE *list = NULL;
    const bool ran =
        open_unnamed(&list, error) &&
        ((fwrite(launches, sizeof *launches, count, list) == count && fflush(list) == 0) ||
         cv_fail_errno(error, "write", "a temporary file")) &&
        run_again(session, list, error);
    if (list)
        fclose(list);
    return ran;
}

cv_session_counts cv_session_write(const cv_session *session, FILE *out) {
    static const char ending[] = "}},";
    cv_session_counts counts = {0};
    char *line = NULL;
    size_t capacity = 0;
    const char *separator = "";
    cv_symbols symbols = {0};
    rewind(session->log);
    fputs(CV_RECORDING_HEAD, out);
    while (getline(&line, &capacity, session->log) > 0) {
        const size_t length = strcspn(line, "\n");
        if (length < strlen(ending) ||
            strncmp(line + length - strlen(ending), ending, strlen(ending)) != 0 ||
            (*separator && cv_symbols_take(&symbols, line, length - 1)))
            continue;
        fprintf(out, "%s\n%.*s", separator, (int)length - 1, line);
        separator = ",";
        counts.devices += strstr(line, "\"cat\":\"cuda_device\"") != NULL;
        counts.ranges += strstr(line, "\"cat\":\"user_annotation\"") != NULL;
        counts.work += strstr(line, "\"cat\":\"kernel\"") || strstr(line, "\"cat\":\"gpu_mem");
    }
    cv_symbols_write(&symbols, out);
    fputs("\n]}\n", out);
    free(line);
    return counts;
}

void cv_session_close(cv_session *session) {
    if (session->log)
        fclose(session->log);
    session->log = NULL;
}
