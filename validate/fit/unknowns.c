#include "validate/fit/unknowns.h"

/* By the weak pull, a factor of e from the starting profile costs as much as one measurement two
 * deviations off. By the firm one, 8% does. */
static const double weak_pull = 2, firm_pull = 25;

bool cv_same_role(const cv_machine *machine, uint32_t a, uint32_t b) {
    const cv_part *parts = machine->parts.at, *one = &parts[a], *other = &parts[b];
    if (one->kind != other->kind || one->kind == CV_PART_DEVICE)
        return a == b;
    return one->kind != CV_PART_LINK || (parts[one->ends[0]].kind == parts[other->ends[0]].kind &&
                                         parts[one->ends[1]].kind == parts[other->ends[1]].kind);
}

void cv_unknown_set(cv_machine *machine, const cv_unknown *unknown, double value) {
    const cv_setting_type *type = cv_settings[unknown->setting].type;
    for (uint32_t i = unknown->part; i < machine->parts.count; i++)
        if (cv_same_role(machine, unknown->part, i))
            machine->parts.at[i].value[unknown->setting] =
                fmax(type->least, fmin(value, type->most));
}

static bool is_first_of_role(const cv_machine *machine, uint32_t part) {
    uint32_t first = 0;
    while (!cv_same_role(machine, first, part))
        first++;
    return first == part;
}

bool cv_varies_smoothly(cv_setting setting) {
    return !cv_settings[setting].type->whole || setting == CV_SET_CACHE_SIZE;
}

/* A value that the starting profile leaves at nothing or unlimited stands for an effect that the
 * machine does not have. */
bool cv_add_unknown(const cv_machine *machine, cv_unknowns *unknowns, cv_setting setting) {
    for (uint32_t i = 0; i < machine->parts.count; i++) {
        const cv_part *part = &machine->parts.at[i];
        const double start = part->value[setting];
        const bool has_effect =
            !cv_varies_smoothly(setting) ||
            (part->origin[setting].provenance != CV_UNSET && start > 0 && !isinf(start));
        if (cv_setting_applies(setting, part->kind) && has_effect && is_first_of_role(machine, i) &&
            !cv_push(unknowns, (cv_unknown){.part = i, .setting = setting, .start = start}))
            return false;
    }
    return true;
}

static bool is_fitted(cv_setting setting) {
    switch (setting) {
    /* A fit would find a wrong period as easily as the right one, so that is read from traces. */
    case CV_SET_POLL_PERIOD:
    /* These change no makespan. */
    case CV_SET_SCATTER:
    case CV_SET_HOST_SCATTER:
    case CV_SET_CROWDING_SCATTER: return false;
    default: return cv_varies_smoothly(setting);
    }
}

/* These hardly differ between servers with the same GPU. Left free, they would stand in for the
 * model's errors in a recording that has no schedule to show them. */
static bool is_of_design(cv_setting setting) {
    return setting == CV_SET_CACHE_OVERFLOW || setting == CV_SET_BLOCK_RATE ||
           setting == CV_SET_MEMORY_KNEE || setting == CV_SET_YIELD_THREADS ||
           setting == CV_SET_STARVABLE_TIME || setting == CV_SET_SATURATED_KERNEL_LATENCY ||
           setting == CV_SET_SATURATED_COPY_LATENCY;
}

bool cv_list_rates(cv_fitting *fitting) {
    for (cv_setting setting = 0; setting < CV_SETTING_COUNT; setting++)
        if (is_fitted(setting) && !cv_add_unknown(fitting->machine, &fitting->rates, setting))
            return false;
    for (cv_unknown *rate = fitting->rates.at; rate < fitting->rates.at + fitting->rates.count;
         rate++)
        rate->pull = fitting->is_same_chip && is_of_design(rate->setting) ? firm_pull : weak_pull;
    return true;
}

bool cv_misfit(cv_fitting *fitting, double tolerance, double *sum) {
    const cv_evidence *evidence = &fitting->evidence;
    if (!cv_evidence_errors(evidence, fitting->machine, fitting->errors, fitting->error))
        return false;
    *sum = 0;
    for (uint32_t i = 0; i < evidence->observations.count; i++)
        *sum += pow(
            cv_robust_residual(&evidence->observations.at[i], fitting->errors[i], tolerance), 2);
    return true;
}
