/* The values that a fit looks for. Parts that play the same role share one unknown. */
#ifndef CEVAL_VALIDATE_FIT_UNKNOWNS_H
#define CEVAL_VALIDATE_FIT_UNKNOWNS_H

#include "validate/fit/evidence.h"

typedef struct {
    uint32_t part; /* the first of its role */
    cv_setting setting;
    double start;
    double pull; /* of a rate: the deviations that a factor of e from `start` counts as */
    bool determined;
    double spread, held_spread; /* see cv_origin */
} cv_unknown;

typedef CV_ARRAY(cv_unknown) cv_unknowns;

/* Everything that the steps of a fit share. */
typedef struct {
    cv_evidence evidence;
    cv_machine *machine;
    bool is_same_chip;   /* as in the starting profile */
    cv_unknowns rates;   /* rates, times and factors, which vary smoothly */
    cv_unknowns choices; /* counts, thresholds and rules */
    double *errors;      /* scratch, one for each observation */
    cv_error *error;
} cv_fitting;

/* unknowns.c. False without memory. */
bool cv_list_rates(cv_fitting *fitting);
bool cv_add_unknown(const cv_machine *machine, cv_unknowns *unknowns, cv_setting setting);
bool cv_varies_smoothly(cv_setting setting);
bool cv_same_role(const cv_machine *machine, uint32_t a, uint32_t b);
void cv_unknown_set(cv_machine *machine, const cv_unknown *unknown, double value);

/* The sum of the squared residuals. False after a failure. */
bool cv_misfit(cv_fitting *fitting, double tolerance, double *sum);

/* facts.c: what the GPU said about itself. */
bool cv_apply_facts(cv_machine *machine, const cv_recording *recording, cv_error *error);
/* structure.c: tries each choice's alternatives in turn. */
bool cv_list_choices(cv_fitting *fitting);
bool cv_fit_structure(cv_fitting *fitting, double tolerance);
/* pairs.c: values that can stand in for each other, on a grid. */
bool cv_fit_pairs(cv_fitting *fitting, double tolerance);
/* rates.c: Levenberg-Marquardt on the logarithms. */
bool cv_fit_rates(cv_fitting *fitting, double tolerance, size_t most_steps);

#endif
