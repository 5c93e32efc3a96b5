#include "ops/option_table.h"

#include "base/sizes.h"
#include "base/tensor.h"

static const char *const type_names[] = {
    [SQW_VALUE_NONE] = "none",
    [SQW_VALUE_INTEGER] = "an integer",
    [SQW_VALUE_REAL] = "a real number",
    [SQW_VALUE_BOOL] = "true or false",
    [SQW_VALUE_TEXT] = "a text",
    [SQW_VALUE_DTYPE] = "a dtype",
    [SQW_VALUE_PAIRS] = "a list of pairs",
    [SQW_VALUE_ARRAY] = "an array",
};

static bool is_nullable(const sqw_option *option)
{
    return option->info.flags & SQW_OPTION_NULLABLE;
}

static void store(const sqw_option *option, const sqw_value *value, void *options)
{
    void *field = (char *)options + option->offset;
    const bool none = value->type == SQW_VALUE_NONE;
    switch (option->info.type) {
    case SQW_VALUE_BOOL:
    case SQW_VALUE_INTEGER:
        if (is_nullable(option))
            *(int64_t *)field = none ? SQW_AUTO : value->integer;
        else if (option->info.type == SQW_VALUE_BOOL)
            *(bool *)field = value->integer;
        else
            *(int64_t *)field = value->integer;
        break;
    case SQW_VALUE_REAL:
        if (is_nullable(option))
            *(const double **)field = none ? NULL : &value->real;
        else
            *(double *)field = value->real;
        break;
    case SQW_VALUE_TEXT:
        *(const char **)field = none ? NULL : value->text;
        break;
    case SQW_VALUE_ARRAY:
        *(const sqw_tensor **)field = none ? NULL : value->array;
        break;
    case SQW_VALUE_DTYPE:
        *(sqw_dtype *)field = (sqw_dtype)sqw_clamp(value->integer, 0, INT32_MAX);
        break;
    case SQW_VALUE_PAIRS: {
        const int64_t count = sqw_clamp(value->integer, 0, INT32_MAX);
        *(int32_t *)((char *)options + option->count_offset) = (int32_t)count;
        if (count) /* too many are refused later, by their number */
            memcpy(field, value->pairs, (size_t)sqw_min(count, SQW_MAX_RANK) * sizeof(int64_t[2]));
        break;
    }
    case SQW_VALUE_NONE:
        break;
    }
}

sqw_value sqw_option_value(const sqw_option *option, const void *options)
{
    const void *field = (const char *)options + option->offset;
    sqw_value value = {.key = option->info.key, .type = option->info.type};
    bool none = false;
    switch (value.type) {
    case SQW_VALUE_BOOL:
    case SQW_VALUE_INTEGER:
        value.integer = value.type == SQW_VALUE_BOOL && !is_nullable(option)
                            ? *(const bool *)field
                            : *(const int64_t *)field;
        none = is_nullable(option) && value.integer == SQW_AUTO;
        break;
    case SQW_VALUE_REAL: {
        const double *real = is_nullable(option) ? *(const double *const *)field : field;
        none = !real;
        value.real = real ? *real : 0;
        break;
    }
    case SQW_VALUE_TEXT:
        value.text = *(const char *const *)field;
        none = !value.text;
        break;
    case SQW_VALUE_ARRAY:
        value.array = *(const sqw_tensor *const *)field;
        none = !value.array;
        break;
    case SQW_VALUE_DTYPE:
        value.integer = *(const sqw_dtype *)field;
        break;
    case SQW_VALUE_PAIRS:
        value.integer = *(const int32_t *)((const char *)options + option->count_offset);
        value.pairs = field;
        break;
    case SQW_VALUE_NONE:
        break;
    }
    if (none)
        value.type = SQW_VALUE_NONE;
    return value;
}

static void store_defaults(const sqw_option_table *table, void *options)
{
    memset(options, 0, table->size);
    for (int i = 0; i < table->count; i++)
        store(&table->options[i], &table->options[i].info.default_value, options);
}

sqw_status sqw_options_from_struct(const sqw_option_table *table, const void *given, void *options)
{
    store_defaults(table, options);
    return sqw_read_struct("options", given, table->first_size, options, table->size);
}

static sqw_status find_option(const sqw_option_table *table, const char *key, int *index)
{
    const char *keys[SQW_MAX_OPTIONS + 1] = {0};
    for (int i = 0; i < table->count; i++)
        keys[i] = table->options[i].info.key;
    *index = sqw_index_of(key, keys);
    return *index < 0 ? sqw_refuse_key(key, keys, NULL) : SQW_OK;
}

static sqw_status check_type(const sqw_option *option, const sqw_value *value)
{
    const sqw_option_info *info = &option->info;
    if (value->type != info->type && !(value->type == SQW_VALUE_NONE && is_nullable(option))) {
        const bool is_known = (unsigned)value->type < SQW_COUNT(type_names);
        return sqw_fail(SQW_INVALID_TYPE, "%s is %s, but must be %s", info->key,
                        is_known ? type_names[value->type] : "of no known type",
                        type_names[info->type]);
    }
    if (value->type == SQW_VALUE_PAIRS && value->integer > 0 && !value->pairs)
        return sqw_invalid("%s is NULL", info->key);
    return value->type == SQW_VALUE_BOOL ? sqw_check_range(info->key, value->integer, 0, 1)
                                         : SQW_OK;
}

sqw_status sqw_options_from_values(const sqw_option_table *table, const sqw_value *values,
                                   int count, void *options)
{
    store_defaults(table, options);
    bool given[SQW_MAX_OPTIONS] = {false};
    for (int v = 0; v < count; v++) {
        int index;
        SQW_TRY(find_option(table, values[v].key, &index));
        if (given[index])
            return sqw_invalid("%s is given twice", table->options[index].info.key);
        given[index] = true;
        SQW_TRY(check_type(&table->options[index], &values[v]));
        store(&table->options[index], &values[v], options);
    }
    for (int i = 0; i < table->count; i++)
        if (!given[i] && table->options[i].info.flags & SQW_OPTION_REQUIRED)
            return sqw_invalid("%s is not given, but has no default", table->options[i].info.key);
    return SQW_OK;
}

static sqw_status check_option(const sqw_option *option, sqw_value value)
{
    const sqw_option_info *info = &option->info;
    if (value.type == SQW_VALUE_NONE && is_nullable(option))
        return SQW_OK;
    int index;
    if (info->choices)
        return sqw_choose(info->key, value.text, info->choices, &index);
    switch (value.type) {
    case SQW_VALUE_NONE:
        return sqw_invalid("%s is NULL", info->key);
    case SQW_VALUE_INTEGER:
        return sqw_check_range(info->key, value.integer, info->low, info->high);
    case SQW_VALUE_PAIRS:
        return sqw_check_range("rank", value.integer, 1, SQW_MAX_RANK);
    case SQW_VALUE_ARRAY:
        return sqw_check_tensor(info->role, value.array);
    case SQW_VALUE_BOOL:
        if (value.integer != 0 && value.integer != 1)
            return sqw_invalid("%s is %" PRId64 ", but must be 0, 1 or SQW_AUTO", info->key,
                               value.integer);
        return SQW_OK;
    default:
        return SQW_OK;
    }
}

sqw_status sqw_check_options(const sqw_option_table *table, const void *options)
{
    for (int i = 0; i < table->count; i++)
        SQW_TRY(check_option(&table->options[i], sqw_option_value(&table->options[i], options)));
    return SQW_OK;
}

void sqw_print_value(sqw_value value, const char *const *choices, sqw_writer *out)
{
    switch (value.type) {
    case SQW_VALUE_INTEGER:
        sqw_write(out, "%" PRId64, value.integer);
        break;
    case SQW_VALUE_REAL:
        sqw_write_real(out, value.real);
        break;
    case SQW_VALUE_BOOL:
        sqw_write(out, "%s", value.integer ? "true" : "false");
        break;
    case SQW_VALUE_DTYPE:
        sqw_write(out, "%s", sqw_dtype_name((sqw_dtype)value.integer));
        break;
    case SQW_VALUE_TEXT:
        sqw_write(out, "%s", choices ? choices[sqw_index_of(value.text, choices)] : value.text);
        break;
    case SQW_VALUE_ARRAY:
        sqw_write(out, "<%s %s>", sqw_dtype_name(value.array->dtype),
                  sqw_shape_text(value.array).text);
        break;
    case SQW_VALUE_PAIRS:
        for (int64_t i = 0; i < value.integer; i++)
            sqw_write(out, "%s[%" PRId64 ", %" PRId64 "]", i ? ", " : "[", value.pairs[2 * i],
                      value.pairs[2 * i + 1]);
        sqw_write(out, "]");
        break;
    case SQW_VALUE_NONE:
        break;
    }
}

void sqw_print_options(const sqw_option_table *table, const void *options, sqw_writer *out)
{
    const char *separator = "";
    for (int i = 0; i < table->count; i++) {
        const sqw_value value = sqw_option_value(&table->options[i], options);
        if (value.type == SQW_VALUE_NONE)
            continue;
        sqw_write(out, "%s%s=", separator, value.key);
        sqw_print_value(value, table->options[i].info.choices, out);
        separator = ", ";
    }
}
