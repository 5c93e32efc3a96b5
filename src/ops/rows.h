/* What the operators on sequences of rows ask of their tensors. */
#ifndef SQW_OPS_ROWS_H
#define SQW_OPS_ROWS_H

#include "base/tensor.h"
#include "ops/operator.h"

/* Half precision passes: refusing it is up to an engine. */
static inline sqw_status sqw_check_floating(const char *name, const sqw_tensor *tensor)
{
    const sqw_dtype dtype = tensor->dtype;
    if (dtype != SQW_FLOAT32 && dtype != SQW_FLOAT64 && dtype != SQW_FLOAT16 &&
        dtype != SQW_BFLOAT16)
        return sqw_fail(SQW_INVALID_TYPE,
                        "%s is %s, but must be float32 or float64, or on CUDA float16 or bfloat16",
                        name, sqw_dtype_name(dtype));
    return SQW_OK;
}

static inline sqw_status sqw_check_rows(const sqw_tensor *input)
{
    if (input->rank == 2 || (input->rank == 3 && !input->offsets))
        return SQW_OK;
    return sqw_invalid("input has shape %s, but must be %s", sqw_shape_text(input).text,
                       input->offsets ? "[rows, channels]"
                                      : "[time, channels] or [batch, time, channels]");
}

/* Rows of `channels` become rows of `filters`, as many as problem->length says. */
sqw_status sqw_describe_convolution(const sqw_problem *problem, sqw_dtype dtype, int64_t channels,
                                    int64_t filters, const sqw_tensor *input,
                                    sqw_shape_rule *output);

/* For the operators whose result has their input's type and shape, where [T] is rows of one
 * channel. `channels` is SQW_AUTO for any. */
sqw_status sqw_describe_any_rows(const sqw_tensor *input, int64_t channels, sqw_shape_rule *output);

/* Their stream rules. A chunk that is already described stays as it is. */
sqw_status sqw_open_any_rows(const sqw_problem *problem, sqw_dtype dtype, int64_t channels,
                             sqw_tensor *chunk);
int64_t sqw_all_rows_are_ready(const sqw_problem *problem, int64_t seen);
int64_t sqw_no_earlier_row_is_needed(const sqw_problem *problem, int64_t done, int64_t seen);

#endif
