/* What the operators on sequences of rows ask of their tensors. */
#ifndef SQW_OPS_ROWS_H
#define SQW_OPS_ROWS_H

#include "base/tensor.h"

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

#endif
