/* Assertions that fail at their caller's line and print the current case. */
#ifndef SUPPORT_CHECKS_H
#define SUPPORT_CHECKS_H

#include "seqwave/tensor.h"
#include "support/harness.h"

#define HERE __FILE__, __LINE__

#define assert_ok(status) check_status(HERE, status, SQW_OK, (const char *[]){NULL})

/* The call fails with `expected`, and its message holds each of the phrases that follow. */
#define assert_refused(status, expected, ...)                                                      \
    check_status(HERE, status, expected, (const char *[]){__VA_ARGS__, NULL})

/* assert_shape(y, SHAPE(2, 3)), assert_offsets(y, OFFSETS(0, 2)). */
#define assert_shape(tensor, ...) check_shape(HERE, tensor, __VA_ARGS__)
#define assert_offsets(tensor, ...) check_offsets(HERE, tensor, __VA_ARGS__)

/* assert_values(y, 1e-6, VALUES(1, 2)): no scalar is further off than the tolerance, which may be
 * 0. A NaN or an infinity matches only its like, here and in assert_close. */
#define assert_values(tensor, tolerance, ...) check_values(HERE, tensor, tolerance, __VA_ARGS__)

/* The relative L2 error against an array of all the tensor's scalars is within the tolerance. */
#define assert_close(tensor, expected, tolerance) check_close(HERE, tensor, expected, tolerance)

/* Equal type, shape and bits, whatever the strides. Any NaN matches any other. */
#define assert_same_bits(tensor, expected) check_same_bits(HERE, tensor, expected)

/* In a loop over the tiers: keeps the first exact tier's result in `*first`, which starts NULL,
 * and compares the later ones with it. */
#define assert_tiers_agree(first, tier, tensor) check_tiers_agree(HERE, first, tier, tensor)

/* Every byte in the tensor's span is still poison; or every one that lies between its elements. */
#define assert_untouched(tensor) check_untouched(HERE, tensor)
#define assert_gaps_untouched(tensor) check_gaps_untouched(HERE, tensor)

#define assert_near(value, expected, tolerance) check_near(HERE, value, expected, tolerance)

double relative_error(const sqw_tensor *tensor, const long double *expected);

/* The sum of the products of two tensors' scalars, for adjoint identities. */
long double inner_product(const sqw_tensor *a, const sqw_tensor *b);

void check_status(const char *file, int line, sqw_status status, sqw_status expected,
                  const char *const *phrases);
void check_shape(const char *file, int line, const sqw_tensor *tensor, int rank,
                 const int64_t *shape);
void check_offsets(const char *file, int line, const sqw_tensor *tensor, int64_t sequences,
                   const int64_t *offsets);
void check_values(const char *file, int line, const sqw_tensor *tensor, double tolerance,
                  int64_t count, const long double *expected);
void check_close(const char *file, int line, const sqw_tensor *tensor, const long double *expected,
                 double tolerance);
void check_same_bits(const char *file, int line, const sqw_tensor *tensor,
                     const sqw_tensor *expected);
void check_tiers_agree(const char *file, int line, const sqw_tensor **first, const char *tier,
                       const sqw_tensor *tensor);
void check_untouched(const char *file, int line, const sqw_tensor *tensor);
void check_gaps_untouched(const char *file, int line, const sqw_tensor *tensor);
void check_near(const char *file, int line, long double value, long double expected,
                long double tolerance);

#endif
