/* Fits rates, times and factors by Levenberg-Marquardt. The variables are the logarithms of their
 * ratios to the starting profile, each with a weak pull towards it, which settles those that the
 * measurements can only give as a sum. Most schedules depend on few values, so after the first
 * Jacobian only those pairs are simulated again. */
#include "validate/fit/unknowns.h"

#include "model/base/parallel.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>
#include <gsl/gsl_multifit_nlinear.h>
#include <stdlib.h>

/* Wide enough to step over the kinks where one operation overtakes another. */
static const double step = 0.03;
/* A value that the measurements give less precisely than this is undetermined, unless they moved
 * it clearly against the pull: a time near zero has a wide spread, but is no longer the old one. */
static const double widest_spread = 0.35, clear_move = 0.5;

typedef struct {
    cv_fitting *fitting;
    double tolerance;
    bool *depends; /* by unknown, then trial */
    double *base, *moved;
    bool surveyed, failed;
} problem;

/* A loss moves by its odds: from 84% to 92% is a small step, but halves what is left. */
static bool is_loss(const cv_unknown *unknown) {
    const cv_setting setting = unknown->setting;
    return unknown->start < 1 &&
           (setting == CV_SET_FLOOD_LOSS || setting == CV_SET_UPLOAD_LOSS ||
            setting == CV_SET_DOWNLOAD_LOSS || setting == CV_SET_KERNEL_READ_LOSS);
}

static double value_at(const cv_unknown *unknown, double x) {
    const double value = unknown->start * exp(x);
    return is_loss(unknown) ? value / (1 - unknown->start + value) : value;
}

static double variable_for(const cv_unknown *unknown, double value) {
    const double left = is_loss(unknown) ? fmax(1 - value, 1e-9) / (1 - unknown->start) : 1;
    return log(value / unknown->start / left);
}

static void set_all(const problem *p, const gsl_vector *x) {
    const cv_unknowns *rates = &p->fitting->rates;
    for (uint32_t j = 0; j < rates->count; j++)
        cv_unknown_set(p->fitting->machine, &rates->at[j],
                       value_at(&rates->at[j], gsl_vector_get(x, j)));
}

/* A failure is kept for the caller: GSL sees a flat landscape and stops. */
static int residuals(const gsl_vector *x, void *context, gsl_vector *f) {
    problem *p = context;
    const cv_evidence *evidence = &p->fitting->evidence;
    set_all(p, x);
    p->failed =
        p->failed || !cv_evidence_errors(evidence, p->fitting->machine, p->base, p->fitting->error);
    for (uint32_t i = 0; i < evidence->observations.count; i++)
        gsl_vector_set(f, i,
                       cv_robust_residual(&evidence->observations.at[i], p->base[i], p->tolerance));
    for (size_t j = 0; j < x->size; j++)
        gsl_vector_set(f, evidence->observations.count + j,
                       p->fitting->rates.at[j].pull * gsl_vector_get(x, j));
    return GSL_SUCCESS;
}

typedef struct {
    const problem *problem;
    const gsl_vector *x;
    gsl_matrix *jacobian;
} differencing;

static bool add_differences(const differencing *d, uint32_t j, double direction,
                            cv_machine *machine, double *errors, cv_error *error) {
    const problem *p = d->problem;
    const cv_evidence *evidence = &p->fitting->evidence;
    const cv_unknown *unknown = &p->fitting->rates.at[j];
    cv_unknown_set(machine, unknown, value_at(unknown, gsl_vector_get(d->x, j) + direction * step));
    for (uint32_t t = 0; t < evidence->trials.count; t++) {
        const cv_trial *trial = &evidence->trials.at[t];
        if (!p->depends[(size_t)j * evidence->trials.count + t])
            continue;
        if (!cv_trial_errors(evidence, trial, machine, errors, error))
            return false;
        for (uint32_t i = trial->first; i < trial->first + trial->count; i++)
            *gsl_matrix_ptr(d->jacobian, i, j) +=
                direction *
                cv_robust_residual(&evidence->observations.at[i], errors[i], p->tolerance) /
                (2 * step);
    }
    return true;
}

static bool fill_column(void *context, uint32_t j, cv_error *error) {
    const differencing *d = context;
    const cv_fitting *fitting = d->problem->fitting;
    cv_machine *machine = cv_machine_clone(fitting->machine);
    double *errors = calloc(fitting->evidence.observations.count, sizeof *errors);
    const bool filled = ((machine && errors) || cv_out_of_memory(error)) &&
                        add_differences(d, j, 1, machine, errors, error) &&
                        add_differences(d, j, -1, machine, errors, error);
    free(errors);
    cv_machine_free(machine);
    return filled;
}

/* Makes each value much slower, so that it also shows where it is about to matter. */
static void survey(problem *p, const gsl_vector *x) {
    cv_fitting *fitting = p->fitting;
    const cv_evidence *evidence = &fitting->evidence;
    p->surveyed = true;
    p->failed =
        p->failed || !cv_evidence_errors(evidence, fitting->machine, p->base, fitting->error);
    for (uint32_t j = 0; j < fitting->rates.count && !p->failed; j++) {
        const cv_unknown *unknown = &fitting->rates.at[j];
        const double value = value_at(unknown, gsl_vector_get(x, j));
        cv_unknown_set(
            fitting->machine, unknown,
            value * (cv_settings[unknown->setting].type->dimension == CV_DURATION ? 1.5 : 0.7));
        p->failed = !cv_evidence_errors(evidence, fitting->machine, p->moved, fitting->error);
        cv_unknown_set(fitting->machine, unknown, value);
        for (uint32_t t = 0; t < evidence->trials.count; t++)
            for (uint32_t k = 0, i = evidence->trials.at[t].first; k < evidence->trials.at[t].count;
                 k++, i++)
                p->depends[(size_t)j * evidence->trials.count + t] |=
                    fabs(p->moved[i] - p->base[i]) > 5e-4;
    }
}

static int derivatives(const gsl_vector *x, void *context, gsl_matrix *jacobian) {
    problem *p = context;
    set_all(p, x);
    if (!p->surveyed)
        survey(p, x);
    gsl_matrix_set_zero(jacobian);
    p->failed = p->failed || !cv_parallel_for((uint32_t)x->size, fill_column,
                                              &(differencing){p, x, jacobian}, p->fitting->error);
    for (uint32_t j = 0; j < x->size; j++)
        gsl_matrix_set(jacobian, p->fitting->evidence.observations.count + j, j,
                       p->fitting->rates.at[j].pull);
    return GSL_SUCCESS;
}

/* Each value's standard deviation: with the others held, from the measurements alone; and with them
 * free, from the inverse of the information matrix, which the pull keeps positive definite. */
static void find_spreads(problem *p, const gsl_multifit_nlinear_workspace *solver) {
    const uint32_t observations = p->fitting->evidence.observations.count,
                   unknowns = p->fitting->rates.count;
    gsl_matrix *covariance = gsl_matrix_alloc(unknowns, unknowns);
    if (!covariance) {
        p->failed = !cv_out_of_memory(p->fitting->error);
        return;
    }
    double squares = 0;
    for (uint32_t i = 0; i < observations; i++)
        squares += pow(gsl_vector_get(solver->f, i), 2);
    const double scale = sqrt(fmax(squares / observations, 1));
    gsl_blas_dgemm(CblasTrans, CblasNoTrans, 1, solver->J, solver->J, 0, covariance);
    for (uint32_t j = 0; j < unknowns; j++) {
        cv_unknown *unknown = &p->fitting->rates.at[j];
        const double information = gsl_matrix_get(covariance, j, j) - pow(unknown->pull, 2);
        unknown->held_spread = information > 0 ? fmin(scale / sqrt(information), 1) : 1;
        unknown->determined = unknown->held_spread <= widest_spread ||
                              fabs(gsl_vector_get(solver->x, j)) > clear_move;
    }
    gsl_linalg_cholesky_decomp1(covariance);
    gsl_linalg_cholesky_invert(covariance);
    for (uint32_t j = 0; j < unknowns; j++) {
        cv_unknown *unknown = &p->fitting->rates.at[j];
        unknown->spread =
            fmin(fmax(scale * sqrt(gsl_matrix_get(covariance, j, j)), unknown->held_spread), 1);
        const double per_variable =
            is_loss(unknown) ? 1 - value_at(unknown, gsl_vector_get(solver->x, j)) : 1;
        unknown->spread *= per_variable;
        unknown->held_spread *= per_variable;
    }
    gsl_matrix_free(covariance);
}

static void solve(problem *p, gsl_multifit_nlinear_workspace *solver, gsl_vector *x,
                  size_t most_steps) {
    const cv_fitting *fitting = p->fitting;
    for (uint32_t j = 0; j < fitting->rates.count; j++) {
        const cv_unknown *unknown = &fitting->rates.at[j];
        gsl_vector_set(
            x, j,
            variable_for(unknown,
                         fitting->machine->parts.at[unknown->part].value[unknown->setting]));
    }
    gsl_multifit_nlinear_fdf system = {
        .f = residuals, .df = derivatives, .n = solver->f->size, .p = x->size, .params = p};
    gsl_multifit_nlinear_init(x, &system, solver);
    for (size_t i = 0; i < most_steps && !p->failed; i++) {
        const double before = gsl_blas_dnrm2(solver->f);
        if (gsl_multifit_nlinear_iterate(solver) != GSL_SUCCESS ||
            gsl_blas_dnrm2(solver->f) > before * (1 - 2e-4))
            break;
    }
    set_all(p, solver->x);
    find_spreads(p, solver);
}

bool cv_fit_rates(cv_fitting *fitting, double tolerance, size_t most_steps) {
    const size_t unknowns = fitting->rates.count,
                 observations = fitting->evidence.observations.count;
    if (!unknowns)
        return true;
    gsl_multifit_nlinear_parameters parameters = gsl_multifit_nlinear_default_parameters();
    parameters.scale = gsl_multifit_nlinear_scale_levenberg;
    parameters.solver = gsl_multifit_nlinear_solver_cholesky;
    problem p = {fitting, tolerance,
                 calloc(unknowns * fitting->evidence.trials.count, sizeof(bool)),
                 .base = fitting->errors, .moved = calloc(observations, sizeof(double))};
    gsl_multifit_nlinear_workspace *solver = gsl_multifit_nlinear_alloc(
        gsl_multifit_nlinear_trust, &parameters, observations + unknowns, unknowns);
    gsl_vector *x = gsl_vector_alloc(unknowns);
    if (p.depends && p.moved && solver && x)
        solve(&p, solver, x, most_steps);
    else
        p.failed = !cv_out_of_memory(fitting->error);
    gsl_vector_free(x);
    gsl_multifit_nlinear_free(solver);
    free(p.depends);
    free(p.moved);
    return !p.failed;
}
