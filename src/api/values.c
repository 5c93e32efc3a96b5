/* Values for sqw_plan_create. */
#include "seqwave/operator.h"

sqw_value sqw_none_value(const char *key)
{
    return (sqw_value){.key = key, .type = SQW_VALUE_NONE};
}

sqw_value sqw_integer_value(const char *key, int64_t value)
{
    return (sqw_value){.key = key, .type = SQW_VALUE_INTEGER, .integer = value};
}

sqw_value sqw_real_value(const char *key, double value)
{
    return (sqw_value){.key = key, .type = SQW_VALUE_REAL, .real = value};
}

sqw_value sqw_bool_value(const char *key, bool value)
{
    return (sqw_value){.key = key, .type = SQW_VALUE_BOOL, .integer = value};
}

sqw_value sqw_text_value(const char *key, const char *value)
{
    return (sqw_value){.key = key, .type = SQW_VALUE_TEXT, .text = value};
}

sqw_value sqw_array_value(const char *key, const sqw_tensor *value)
{
    return (sqw_value){.key = key, .type = SQW_VALUE_ARRAY, .array = value};
}
