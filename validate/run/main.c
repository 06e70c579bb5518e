/* ceval-run: runs schedules on this machine's GPUs and writes the measurement format. */
#include "config.h"
#include "validate/run/campaign.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: ceval-run [OPTION]... [FILE...]\n"
    "Runs schedules on this machine's GPUs and writes their measurements as JSON Lines.\n\n"
    "  -o, --output FILE      Write here instead of to standard output\n"
    "      --list FILE        More schedules: on each line a path, then tab-separated NAME=VALUE\n"
    "  -D, --define NAME=V    Set a parameter in every schedule that has it\n"
    "      --rounds N         Passes over all schedules (default 7)\n"
    "      --budget SECONDS   Make fewer runs, then fewer rounds, to finish in about this time\n"
    "      --timeout SECONDS  Stop when one run takes longer (default 60)\n"
    "      --no-trace         Leave out the operations' times\n"
    "      --events           Time operations with CUDA events instead of CUPTI\n"
    "      --profile          For a profiler: one run each, between cudaProfilerStart and Stop\n"
    "      --progress         Write 'progress DONE TOTAL' lines to standard error\n"
    "      --describe         Write only the line that describes the machine\n"
    "  -h, --help, --version\n";

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'}, {"list", required_argument, NULL, 'l'},
    {"define", required_argument, NULL, 'D'}, {"rounds", required_argument, NULL, 'r'},
    {"budget", required_argument, NULL, 'b'}, {"timeout", required_argument, NULL, 't'},
    {"no-trace", no_argument, NULL, 'n'},     {"events", no_argument, NULL, 'e'},
    {"profile", no_argument, NULL, 'P'},      {"progress", no_argument, NULL, 'p'},
    {"describe", no_argument, NULL, 'd'},     {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},      {0}};

enum { MOST_ROUNDS = 1000, MOST_SECONDS = 1000000 };

typedef struct {
    const char *output, *answer;
    cv_defines defines;
    bool describes;
} request;

static bool read_seconds(const char *option, double *seconds, cv_error *error) {
    char *end;
    *seconds = strtod(optarg, &end);
    return (!*end && *seconds > 0 && *seconds <= MOST_SECONDS) ||
           cv_fail(error, CV_BAD_INPUT, "--%s takes seconds, above 0 and at most %d", option,
                   MOST_SECONDS);
}

static bool read_rounds(uint32_t *rounds, cv_error *error) {
    char *end;
    const long number = strtol(optarg, &end, 10);
    *rounds = (uint32_t)number;
    return (!*end && number >= 1 && number <= MOST_ROUNDS) ||
           cv_fail(error, CV_BAD_INPUT, "--rounds takes a whole number from 1 to %d", MOST_ROUNDS);
}

static bool read_define(cv_defines *defines, cv_error *error) {
    char *equals = strchr(optarg, '=');
    if (!equals || equals == optarg)
        return cv_fail(error, CV_BAD_INPUT, "-D takes NAME=VALUE");
    *equals = '\0';
    return cv_push(defines, (cv_define){optarg, equals + 1}) || cv_out_of_memory(error);
}

static bool read_option(int letter, request *asked, cv_campaign *campaign, cv_error *error) {
    cv_campaign_options *options = &campaign->options;
    switch (letter) {
    case 1: return cv_batch_add(&campaign->batch, optarg, error);
    case 'l': return cv_batch_add_list(&campaign->batch, optarg, error);
    case 'D': return read_define(&asked->defines, error);
    case 'r': return read_rounds(&options->rounds, error);
    case 'b': return read_seconds("budget", &options->budget_seconds, error);
    case 't': return read_seconds("timeout", &options->timeout_seconds, error);
    case 'o': asked->output = optarg; return true;
    case 'n': options->traces = false; return true;
    case 'e': options->uses_events = true; return true;
    case 'P': options->profiles = true; return true;
    case 'p': options->shows_progress = true; return true;
    case 'd': asked->describes = true; return true;
    case 'h': asked->answer = usage; return true;
    case 'v': asked->answer = "ceval-run " PACKAGE_VERSION "\n"; return true;
    default: return cv_fail(error, CV_BAD_INPUT, "see 'ceval-run --help'");
    }
}

static bool read_arguments(int count, char **words, request *asked, cv_campaign *campaign,
                           cv_error *error) {
    /* The leading dash keeps files and lists in the order in which they were given. */
    for (int letter; (letter = getopt_long(count, words, "-o:D:h", long_options, NULL)) != -1;)
        if (!read_option(letter, asked, campaign, error))
            return false;
    for (int i = optind; i < count; i++)
        if (!cv_batch_add(&campaign->batch, words[i], error))
            return false;
    if (asked->answer || asked->describes != (campaign->batch.trials.count > 0))
        return true;
    return cv_fail(error, CV_BAD_INPUT, "%s; see 'ceval-run --help'",
                   asked->describes ? "--describe takes no schedules" : "no schedules were given");
}

static bool measure(const request *asked, cv_campaign *campaign, cv_error *error) {
    for (uint32_t i = 0; i < campaign->batch.trials.count; i++)
        if (cv_same_file(asked->output, campaign->batch.trials.at[i].path))
            return cv_fail_in(error, asked->output, "the output would overwrite this schedule");
    if (!cv_batch_load(&campaign->batch, &asked->defines, error) ||
        !cv_output_open(&campaign->output, asked->output, error) ||
        !cv_watchdog_start(campaign, error))
        return false;
    const bool measured =
        cv_rig_open(&campaign->rig, error) && cv_campaign_measure(campaign, error);
    pthread_mutex_lock(&campaign->lock); /* for good: the watchdog has no more to do */
    if (measured)
        return cv_campaign_write(campaign, error);
    cv_error second;
    if (atomic_load(&campaign->current) && !cv_campaign_write(campaign, &second))
        cv_error_write(&second, "", stderr);
    return false;
}

int main(int count, char **words) {
    static cv_campaign campaign = {.options = {.rounds = 7, .timeout_seconds = 60, .traces = true},
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    cv_outputs_guard_against_signals();
    request asked = {.output = "-"};
    cv_error error;
    const bool done = read_arguments(count, words, &asked, &campaign, &error) &&
                      (asked.answer || measure(&asked, &campaign, &error));
    if (done && asked.answer)
        fputs(asked.answer, stdout);
    if (!done)
        cv_error_write(&error, "", stderr);
    cv_output_discard(&campaign.output);
    cv_rig_close(&campaign.rig);
    cv_batch_free(&campaign.batch);
    free(asked.defines.at);
    return done ? CV_OK : (int)error.status;
}
