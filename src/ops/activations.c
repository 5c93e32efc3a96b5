#include "ops/activations.h"

#include <float.h>
#include <math.h>

#include "base/options.h"

typedef enum constant_range { NO_CONSTANT, ANY_SIGN, NOT_NEGATIVE, POSITIVE } constant_range;

static const struct {
    const char *name;
    sqw_activation_kind kind;
    constant_range range;
    double constant;
} known[] = {
    {"relu", SQW_ACT_RELU, NO_CONSTANT, 0},
    {"relu6", SQW_ACT_RELU6, POSITIVE, 6},
    {"leaky_relu", SQW_ACT_LEAKY_RELU, ANY_SIGN, 0.02},
    {"elu", SQW_ACT_ELU, ANY_SIGN, 1},
    {"sigmoid", SQW_ACT_SIGMOID, NO_CONSTANT, 0},
    {"hard_sigmoid", SQW_ACT_HARD_SIGMOID, ANY_SIGN, 0.2},
    {"tanh", SQW_ACT_TANH, NO_CONSTANT, 0},
    {"stanh", SQW_ACT_STANH, ANY_SIGN, 0.67},
    {"gelu", SQW_ACT_GELU, NO_CONSTANT, 0},
    {"silu", SQW_ACT_SILU, NO_CONSTANT, 0},
    {"swish", SQW_ACT_SILU, NO_CONSTANT, 0},
    {"hard_swish", SQW_ACT_HARD_SWISH, NO_CONSTANT, 0},
    {"softplus", SQW_ACT_SOFTPLUS, POSITIVE, 1},
    {"softsign", SQW_ACT_SOFTSIGN, NO_CONSTANT, 0},
    {"exp", SQW_ACT_EXP, NO_CONSTANT, 0},
    {"tanh_shrink", SQW_ACT_TANH_SHRINK, NO_CONSTANT, 0},
    {"hard_shrink", SQW_ACT_HARD_SHRINK, NOT_NEGATIVE, 0.5},
    {"softshrink", SQW_ACT_SOFTSHRINK, NOT_NEGATIVE, 0.5},
    {"thresholded_relu", SQW_ACT_THRESHOLDED_RELU, ANY_SIGN, 1},
    {"softmax", SQW_ACT_SOFTMAX, NO_CONSTANT, 0},
};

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

    const char *names[SQW_COUNT(known) + 1] = {0};
    for (int i = 0; i < SQW_COUNT(known); i++)
        names[i] = known[i].name;
    int chosen;
    SQW_TRY(sqw_choose("act", name, names, &chosen));
    if (constant)
        SQW_TRY(check_constant(names[chosen], known[chosen].range, *constant));
    activation->kind = known[chosen].kind;
    activation->constant = constant ? *constant : known[chosen].constant;
    return SQW_OK;
}
