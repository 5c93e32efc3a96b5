#include "ops/activations.h"

#include <float.h>
#include <math.h>

#include "base/options.h"

typedef enum constant_range { NO_CONSTANT, ANY_SIGN, NOT_NEGATIVE, POSITIVE } constant_range;

/* The name, the kind, and the range and default of its constant. */
#define ACTIVATIONS(X)                                                                             \
    X("relu", SQW_ACT_RELU, NO_CONSTANT, 0)                                                        \
    X("relu6", SQW_ACT_RELU6, POSITIVE, 6)                                                         \
    X("leaky_relu", SQW_ACT_LEAKY_RELU, ANY_SIGN, 0.02)                                            \
    X("elu", SQW_ACT_ELU, ANY_SIGN, 1)                                                             \
    X("sigmoid", SQW_ACT_SIGMOID, NO_CONSTANT, 0)                                                  \
    X("hard_sigmoid", SQW_ACT_HARD_SIGMOID, ANY_SIGN, 0.2)                                         \
    X("tanh", SQW_ACT_TANH, NO_CONSTANT, 0)                                                        \
    X("stanh", SQW_ACT_STANH, ANY_SIGN, 0.67)                                                      \
    X("gelu", SQW_ACT_GELU, NO_CONSTANT, 0)                                                        \
    X("silu", SQW_ACT_SILU, NO_CONSTANT, 0)                                                        \
    X("swish", SQW_ACT_SILU, NO_CONSTANT, 0)                                                       \
    X("hard_swish", SQW_ACT_HARD_SWISH, NO_CONSTANT, 0)                                            \
    X("softplus", SQW_ACT_SOFTPLUS, POSITIVE, 1)                                                   \
    X("softsign", SQW_ACT_SOFTSIGN, NO_CONSTANT, 0)                                                \
    X("exp", SQW_ACT_EXP, NO_CONSTANT, 0)                                                          \
    X("tanh_shrink", SQW_ACT_TANH_SHRINK, NO_CONSTANT, 0)                                          \
    X("hard_shrink", SQW_ACT_HARD_SHRINK, NOT_NEGATIVE, 0.5)                                       \
    X("softshrink", SQW_ACT_SOFTSHRINK, NOT_NEGATIVE, 0.5)                                         \
    X("thresholded_relu", SQW_ACT_THRESHOLDED_RELU, ANY_SIGN, 1)                                   \
    X("softmax", SQW_ACT_SOFTMAX, NO_CONSTANT, 0)                                                  \
    X("mish", SQW_ACT_MISH, NO_CONSTANT, 0)                                                        \
    X("selu", SQW_ACT_SELU, NO_CONSTANT, 0)                                                        \
    X("celu", SQW_ACT_CELU, POSITIVE, 1)                                                           \
    X("logsigmoid", SQW_ACT_LOGSIGMOID, NO_CONSTANT, 0)                                            \
    X("db", SQW_ACT_DB, POSITIVE, 1e-10)                                                           \
    X("log_softmax", SQW_ACT_LOG_SOFTMAX, NO_CONSTANT, 0)

#define NAME(name, kind, range, constant) name,
#define ROW(name, kind, range, constant) {kind, range, constant},

const char *const sqw_activation_names[] = {ACTIVATIONS(NAME) NULL};

static const struct {
    sqw_activation_kind kind;
    constant_range range;
    double constant;
} known[] = {ACTIVATIONS(ROW)};

static sqw_status check_constant(const char *name, constant_range range, double constant)
{
    if (range == NO_CONSTANT)
        return sqw_invalid("act_param is %g, but %s has no constant to replace", constant, name);
    const double least = range == POSITIVE ? FLT_MIN : range == NOT_NEGATIVE ? 0 : -FLT_MAX;
    if (isnan(constant) || constant < least || constant > FLT_MAX)
        return sqw_invalid("act_param is %g, but for %s it must be from %g to %g", constant, name,
                           least, FLT_MAX);
    return SQW_OK;
}

sqw_status sqw_read_activation(const char *name, const double *constant, sqw_activation *activation)
{
    *activation = (sqw_activation){SQW_ACT_NONE, 0};
    if (!name)
        return constant ? sqw_invalid("act_param is %g, but no act is given", *constant) : SQW_OK;

    const int chosen = sqw_index_of(name, sqw_activation_names);
    if (constant)
        SQW_TRY(check_constant(sqw_activation_names[chosen], known[chosen].range, *constant));
    activation->kind = known[chosen].kind;
    activation->constant = constant ? *constant : known[chosen].constant;
    return SQW_OK;
}
