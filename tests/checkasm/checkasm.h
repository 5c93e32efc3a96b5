/* Checks and times each CPU kernel alone, in the manner of dav1d's checkasm.
 *
 * A trial sets up one call of a kernel, and makes it with RUN_KERNEL. It is run for each precision
 * and tier on the same random numbers. Every tier must agree with the generic one within rounding,
 * and the tiers with fused multiply-add must agree with each other bit for bit.
 *
 * To add a family, write a file like pool.c, declare its function below, and call that in main. */
#ifndef CHECKASM_CHECKASM_H
#define CHECKASM_CHECKASM_H

#include "api/plan.h"
#include "cpu/dispatch.h"
#include "support/arena.h"
#include "support/random.h"

void check_activations(void);
void check_conv(void);
void check_matrix(void);
void check_pad(void);
void check_norm(void);
void check_pool(void);
void check_resample(void);
void check_spectral(void);
void check_winograd(void);

/* One run of a trial. The tier is also the current one, for plans that the trial makes. */
typedef struct variant {
    sqw_tier tier;
    sqw_dtype dtype;
    int64_t size; /* bytes of a scalar */
} variant;

typedef void trial_function(variant v, const void *config);

void check_kernel(const char *name, trial_function *trial, const void *config);

/* For a kernel that is compiled only once. Its trial gives the expected values to check_output. */
void check_untiered_kernel(const char *name, trial_function *trial, const void *config);

/* A dimension: `typical` in the first round, which is the one that is timed, and then random. */
int64_t pick(int64_t typical, int64_t lowest, int64_t highest);

/* Scalars next to a guard page, until the trial ends: NaNs, or numbers in [-1, 1). */
char *poisoned_scalars(variant v, int64_t count);
char *random_scalars(variant v, int64_t count);

/* Likewise, and aligned to a cache line. */
char *aligned_scratch(int64_t bytes);

/* One sequence of contiguous rows. */
sqw_batch batch_of_rows(variant v, char *data, int64_t rows, int64_t columns);

/* Ends the program with the library's message unless the status is SQW_OK. */
void require(sqw_status status);

/* The first output of a round is the reference for the later ones. */
void check_output(variant v, const void *output, int64_t count);

/* True for as long as the kernel should be called again to time it. */
bool keep_timing(void);

#define RUN_KERNEL(v, output, count, call)                                                         \
    do {                                                                                           \
        (call);                                                                                    \
        check_output(v, output, count);                                                            \
        while (keep_timing())                                                                      \
            (call);                                                                                \
    } while (0)

#endif
