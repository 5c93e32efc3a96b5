/* Operators by name, for bindings and tools that should serve an operator without knowing it.
 *
 *     const sqw_value values[] = {sqw_integer_value("n_fft", 400),
 *                                 sqw_text_value("window", "hann")};
 *     sqw_plan *plan;
 *     if (sqw_plan_create("stft", values, 2, (sqw_device){SQW_CPU, 0}, &plan))
 *         puts(sqw_last_error());
 *
 * The library owns the descriptions, and they last as long as it is loaded. Later releases may add
 * fields at their ends, and options at the end of an operator's list. */
#ifndef SEQWAVE_OPERATOR_H
#define SEQWAVE_OPERATOR_H

#include "seqwave/plan.h"

typedef enum sqw_value_type {
    SQW_VALUE_NONE = 0, /* SQW_AUTO or NULL: derived from the other options, or absent */
    SQW_VALUE_INTEGER = 1,
    SQW_VALUE_REAL = 2,
    SQW_VALUE_BOOL = 3, /* 0 or 1, in `integer` */
    SQW_VALUE_TEXT = 4,
    SQW_VALUE_DTYPE = 5, /* an sqw_dtype, in `integer` */
    SQW_VALUE_PAIRS = 6, /* `integer` pairs at `pairs`, one for each axis of the input */
    SQW_VALUE_ARRAY = 7
} sqw_value_type;

/* An option's value. Only the fields of its type are read. */
typedef struct sqw_value {
    const char *key;
    sqw_value_type type;
    int64_t integer;
    double real;
    const char *text;
    const int64_t *pairs;
    const sqw_tensor *array;
} sqw_value;

SQW_API sqw_value sqw_none_value(const char *key);
SQW_API sqw_value sqw_integer_value(const char *key, int64_t value);
SQW_API sqw_value sqw_real_value(const char *key, double value);
SQW_API sqw_value sqw_bool_value(const char *key, bool value);
SQW_API sqw_value sqw_text_value(const char *key, const char *value);
SQW_API sqw_value sqw_array_value(const char *key, const sqw_tensor *value);

enum {
    SQW_OPTION_REQUIRED = 1, /* it has no default */
    SQW_OPTION_NULLABLE = 2, /* it may be SQW_VALUE_NONE */
    /* An array that a run may bring in place of the plan's own, in the field of sqw_args that
     * `role` names. If it is also required, the plan takes an array without data, which gives the
     * type and shape. */
    SQW_OPTION_PER_RUN = 4,
    SQW_OPTION_HAS_GRADIENT = 8 /* sqw_backward fills the field "grad_" + role */
};

/* The option of type SQW_VALUE_DTYPE, where an operator has one, is the type of its input. */
typedef struct sqw_option_info {
    const char *key; /* the field of the operator's struct of options */
    const char *help;
    sqw_value_type type;
    uint32_t flags;
    sqw_value default_value;    /* with no key; SQW_VALUE_NONE if it is derived or absent */
    int64_t low, high;          /* the range of an integer */
    const char *const *choices; /* the names that a text may be, ending with NULL; NULL for any */
    const char *role;           /* of an array: its name in messages and in sqw_args */
} sqw_option_info;

enum {
    SQW_IS_LINEAR = 1,  /* sqw_backward does not read the input's data */
    SQW_ANY_LENGTH = 2, /* the caller may choose the length of the output's last axis */
    SQW_REDUCES = 4,    /* each sequence gives one row, so the output is dense */
    SQW_STREAMS = 8,    /* it can be streamed, though some options may prevent that */
    /* Only from sqw_plan_traits: sqw_backward saves work if it is given the forward output. */
    SQW_BACKWARD_USES_OUTPUT = 16,
    SQW_ANY_DTYPE = 32, /* sqw_run only copies elements, so they may have any type */
    /* Only from sqw_plan_traits: rows may have any width, so a streamer must be shown a chunk. */
    SQW_ANY_WIDTH = 64
};

typedef struct sqw_operator_info {
    const char *name;
    const char *summary;
    uint32_t traits;
} sqw_operator_info;

/* Each counts from 0, and gives NULL past the last. */
SQW_API const sqw_operator_info *sqw_operator_at(int index);
SQW_API const sqw_option_info *sqw_option_at(const sqw_operator_info *op, int index);

/* NULL if there is none, and then sqw_last_error lists the names. */
SQW_API const sqw_operator_info *sqw_find_operator(const char *name);

/* Makes the plan that the operator's own sqw_*_create would. An option that is not among the
 * `count` values has its default, and none may be given twice. */
SQW_API sqw_status sqw_plan_create(const char *name, const sqw_value *values, int count,
                                   sqw_device device, sqw_plan **plan);

/* NULL and 0 for a plan that is NULL. */
SQW_API const sqw_operator_info *sqw_plan_operator(const sqw_plan *plan);
SQW_API uint32_t sqw_plan_traits(const sqw_plan *plan);

/* The value that an option was given, or its default. It lasts as long as the plan. NULL if the
 * operator has no such key. */
SQW_API const sqw_value *sqw_plan_option(const sqw_plan *plan, const char *key);

enum { SQW_FIXED_SIZE = -1, SQW_SEQUENCE_COUNT = -2 };

/* How the size of one axis of the output follows from the size n of one axis of the input:
 *
 *     n > 0 ? max(n*multiplier + offset, 0) / divisor : 0
 *
 * For axis 0 of a ragged output it holds for each sequence. In place of an axis, SQW_FIXED_SIZE
 * says that the size is `offset`, and SQW_SEQUENCE_COUNT that it is the input's `sequences`. */
typedef struct sqw_axis_rule {
    int32_t input_axis;
    int64_t multiplier, offset, divisor;
} sqw_axis_rule;

/* Writes a rule for each axis of the result that sqw_output_shape describes, for tracers whose
 * sizes are symbols. The rules hold for every input of this rank that the plan accepts. A chain has
 * none. */
SQW_API sqw_status sqw_output_rules(const sqw_plan *plan, const sqw_tensor *input,
                                    sqw_axis_rule rules[SQW_MAX_RANK]);

#endif
