#include "validate/fit/fit.h"

#include "sim/interval.h"
#include "validate/fit/unknowns.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

/* The first rounds forgive a starting profile that is far off; later ones set outliers aside. */
static const struct {
    double tolerance;
    size_t steps;
    bool tries_pairs, tries_structure;
} rounds[] = {
    {20, 2, false, false}, {20, 10, true, false}, {4, 8, true, true}, {2, 12, true, true}};

enum { DIGITS = 4, FEWEST_FOR_SCATTER = 5 };
/* A shorter schedule's error is mostly the clock's, and says nothing of a longer one's. */
static const double shortest_for_scatter = 50 * CV_US;

static void demote_to_assumed(cv_machine *machine) {
    machine->notes.count = 0;
    machine->description = NULL;
    for (cv_part *part = machine->parts.at; part < machine->parts.at + machine->parts.count; part++)
        for (cv_origin *origin = part->origin; origin < part->origin + CV_SETTING_COUNT; origin++)
            if (origin->provenance != CV_UNSET)
                *origin = (cv_origin){.provenance = CV_ASSUMED, .layer = origin->layer};
}

static double rounded(double value, int digits) {
    const double unit = value > 0 ? pow(10, floor(log10(value)) + 1 - digits) : 1;
    return round(value / unit) * unit;
}

static bool settle(cv_fit *fit, const cv_unknowns *unknowns) {
    cv_machine *machine = fit->machine;
    for (const cv_unknown *unknown = unknowns->at; unknown < unknowns->at + unknowns->count;
         unknown++) {
        const cv_part *first = &machine->parts.at[unknown->part];
        const double value = first->value[unknown->setting];
        if (first->origin[unknown->setting].provenance == CV_MEASURED && value == unknown->start)
            continue;
        if (!unknown->determined) {
            cv_unknown_set(machine, unknown, unknown->start);
            if (!cv_push(&fit->undetermined, (cv_fit_key){unknown->part, unknown->setting}))
                return false;
            continue;
        }
        fit->fitted++;
        if (unknown->setting == CV_SET_CACHE_SIZE)
            cv_unknown_set(machine, unknown, round(value / CV_KIB) * CV_KIB);
        else if (cv_varies_smoothly(unknown->setting))
            cv_unknown_set(machine, unknown, rounded(value, DIGITS));
        for (uint32_t i = unknown->part; i < machine->parts.count; i++)
            if (cv_same_role(machine, unknown->part, i))
                machine->parts.at[i].origin[unknown->setting] =
                    (cv_origin){CV_FITTED, machine->layer, rounded(unknown->spread, 2), NULL,
                                rounded(unknown->held_spread, 2)};
    }
    return true;
}

/* Its time depends on the host's caches and scheduler, which other programs share. */
static bool leans_on_host(const cv_schedule *schedule) {
    for (const cv_call *call = schedule->calls.at;
         call < schedule->calls.at + schedule->calls.count; call++)
        if (call->kind == CV_H2H || call->kind == CV_CALLBACK || call->kind == CV_REGISTER ||
            (call->kind == CV_ALLOC && call->stream == CV_NONE) ||
            (call->flags & CV_PAGEABLE && call->bytes > CV_MIB))
            return true;
    return false;
}

/* Sets a scatter from the makespans' errors, which it reorders. */
static void set_scatter(cv_fit *fit, cv_setting setting, double *errors, uint32_t count) {
    if (count < FEWEST_FOR_SCATTER)
        return;
    const double scatter = gsl_stats_select(errors, 1, count, count * 4 / 5) / CV_EIGHTY_PERCENT;
    /* Other schedules come out worse than those fitted, by Akaike's final prediction error. */
    const double optimism =
        sqrt((double)(fit->schedules + fit->fitted) / (fit->schedules - fit->fitted));
    cv_part *host = &fit->machine->parts.at[cv_machine_nth(fit->machine, CV_PART_HOST, 0)];
    host->value[setting] = fmin(rounded(scatter * optimism, 2), 1);
    host->origin[setting] = (cv_origin){.provenance = CV_FITTED, .layer = fit->machine->layer};
}

static bool measure_scatter(cv_fitting *fitting, cv_fit *fit) {
    const cv_evidence *evidence = &fitting->evidence;
    double *errors = fitting->errors;
    if (!cv_evidence_errors(evidence, fit->machine, errors, fitting->error))
        return false;
    fit->schedules = evidence->trials.count;
    uint32_t count = 0, of_host = 0; /* of the errors that are kept; the host's come first */
    for (const cv_trial *trial = evidence->trials.at; trial < evidence->trials.at + fit->schedules;
         trial++) {
        const double error = fabs(expm1(errors[trial->first]));
        fit->mean_error += error / fit->schedules;
        if (evidence->observations.at[trial->first].time < shortest_for_scatter)
            continue;
        const uint32_t place = leans_on_host(trial->schedule) ? of_host++ : count;
        errors[count++] = errors[place];
        errors[place] = error;
    }
    /* With few schedules for each value, the fit follows the noise and its errors say too little.
     */
    if (fit->schedules < 2 * fit->fitted)
        return true;
    set_scatter(fit, CV_SET_HOST_SCATTER, errors, of_host);
    set_scatter(fit, CV_SET_SCATTER, errors + of_host, count - of_host);
    return true;
}

static bool run_rounds(cv_fitting *fitting) {
    if (!(fitting->errors =
              calloc(fitting->evidence.observations.count, sizeof *fitting->errors)) ||
        !cv_list_rates(fitting) || !cv_list_choices(fitting))
        return cv_out_of_memory(fitting->error);
    for (size_t i = 0; i < CV_LENGTH(rounds); i++)
        if ((rounds[i].tries_pairs && !cv_fit_pairs(fitting, rounds[i].tolerance)) ||
            (rounds[i].tries_structure && !cv_fit_structure(fitting, rounds[i].tolerance)) ||
            !cv_fit_rates(fitting, rounds[i].tolerance, rounds[i].steps))
            return false;
    return true;
}

static double count_sms(const cv_machine *machine) {
    return machine->parts.at[cv_machine_nth(machine, CV_PART_GPU, 0)].value[CV_SET_SMS];
}

bool cv_fit_machine(const cv_recording *recording, const bool *chosen, const cv_machine *start,
                    cv_fit *fit, cv_error *error) {
    *fit = (cv_fit){.machine = cv_machine_clone(start)};
    if (!fit->machine)
        return cv_out_of_memory(error);
    demote_to_assumed(fit->machine);
    cv_fitting fitting = {.machine = fit->machine, .error = error};
    const bool has_facts = cv_apply_facts(fit->machine, recording, error);
    fitting.is_same_chip = has_facts && count_sms(fit->machine) == count_sms(start);
    const bool fitted = has_facts &&
                        cv_evidence_gather(&fitting.evidence, recording, chosen, error) &&
                        run_rounds(&fitting) &&
                        ((settle(fit, &fitting.choices) && settle(fit, &fitting.rates)) ||
                         cv_out_of_memory(error)) &&
                        measure_scatter(&fitting, fit);
    cv_evidence_free(&fitting.evidence);
    free(fitting.rates.at);
    free(fitting.choices.at);
    free(fitting.errors);
    if (!fitted)
        cv_fit_free(fit);
    return fitted;
}

void cv_fit_free(cv_fit *fit) {
    cv_machine_free(fit->machine);
    free(fit->undetermined.at);
    *fit = (cv_fit){0};
}
