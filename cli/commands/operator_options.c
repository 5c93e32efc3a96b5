#include "commands/operator_options.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct {
    const char *key, *alias;
} aliases[] = {{"hop_length", "hop"}};

operator_option *operator_options_find(const operator_options *options, const char *key)
{
    for (int i = 0; i < options->count; i++)
        if (strcmp(options->items[i].info->key, key) == 0)
            return &options->items[i];
    return NULL;
}

/* An array whose role is the key of a text option is given through that option, which then takes a
 * name or a .npy file: window_values is "--window FILE.npy". Returns that option, or NULL. */
static operator_option *shared_option(const operator_options *options, const sqw_option_info *info)
{
    operator_option *other = info->role ? operator_options_find(options, info->role) : NULL;
    return other && other->info->type == SQW_VALUE_TEXT ? other : NULL;
}

static bool takes_file_too(const operator_options *options, const operator_option *option)
{
    for (int i = 0; i < options->count; i++)
        if (shared_option(options, options->items[i].info) == option)
            return true;
    return false;
}

/* A string to free, or NULL if the option is off, absent or derived by default. */
static char *describe_default(const sqw_option_info *info)
{
    const sqw_value *value = &info->default_value;
    switch (value->type) {
    case SQW_VALUE_INTEGER:
        return format("%" PRId64, value->integer);
    case SQW_VALUE_REAL:
        return format("%g", value->real);
    case SQW_VALUE_TEXT:
        return format("%s", value->text);
    case SQW_VALUE_BOOL:
        return value->integer ? format("on") : NULL;
    default:
        return NULL;
    }
}

/* The table's help, then the choices and the default, as a string to free. */
static char *describe(const sqw_option_info *info, bool takes_file)
{
    buffer help = {0};
    buffer_add(&help, info->help);
    for (int i = 0; info->choices && info->choices[i]; i++) {
        const char *separator = info->choices[i + 1] ? ", " : " or ";
        buffer_add(&help, i ? separator : "; one of ");
        buffer_add(&help, info->choices[i]);
    }
    if (takes_file)
        buffer_add(&help, "; or a .npy file");
    char *fallback = info->flags & SQW_OPTION_REQUIRED ? NULL : describe_default(info);
    if (fallback) {
        buffer_add(&help, "; default: ");
        buffer_add(&help, fallback);
    }
    free(fallback);
    return help.data;
}

static void add_option(arg_parser *parser, operator_option *option, bool takes_file)
{
    const sqw_option_info *info = option->info;
    sqw_value *value = &option->value;
    char *help = describe(info, takes_file);
    switch (info->type) {
    case SQW_VALUE_INTEGER:
        add_integer(parser, info->key, &value->integer, help);
        break;
    case SQW_VALUE_REAL:
        add_real(parser, info->key, &value->real, help);
        break;
    case SQW_VALUE_BOOL:
        add_flag(parser, info->key, &option->flag, help);
        break;
    case SQW_VALUE_TEXT:
        add_text(parser, info->key, "NAME", &value->text, help);
        break;
    default:
        add_text(parser, info->key, info->type == SQW_VALUE_PAIRS ? "LIST" : "FILE", &value->text,
                 help);
    }
    free(help);

    if (takes_file || info->type == SQW_VALUE_PAIRS || info->type == SQW_VALUE_ARRAY)
        mark_input(parser);
    if (info->flags & SQW_OPTION_REQUIRED)
        mark_required(parser);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(info->key, aliases[i].key) == 0)
            add_alias(parser, aliases[i].alias);
}

void operator_options_add(operator_options *options, arg_parser *parser)
{
    *options = (operator_options){.op = parser->command->op};
    for (const sqw_option_info *info; (info = sqw_option_at(options->op, options->count));) {
        options->items =
            grow_by_one(options->items, (size_t)options->count, sizeof *options->items);
        options->items[options->count++] =
            (operator_option){.info = info, .value = {.key = info->key, .type = info->type}};
    }
    for (int i = 0; i < options->count; i++) {
        operator_option *option = &options->items[i];
        if (option->info->type != SQW_VALUE_DTYPE && !shared_option(options, option->info))
            add_option(parser, option, takes_file_too(options, option));
    }
}

static void load_pairs(const arg_parser *parser, operator_option *option, int32_t rank)
{
    if (!array_load_integers(&option->contents, option->value.text))
        usage_error(parser, "--%s: %s", option->info->key, failure());
    const int64_t count = option->contents.tensor.shape[0];
    if (count != 2 * rank)
        usage_error(parser, "--%s has %" PRId64 " values; the input's %d axes need two each",
                    option->info->key, count, rank);
    option->value.integer = rank;
    option->value.pairs = option->contents.tensor.data;
}

static bool load_array(const operator_options *options, operator_option *option)
{
    operator_option *shared = shared_option(options, option->info);
    if (shared && shared->is_set && ends_with(shared->value.text, ".npy")) {
        shared->is_set = false;
        option->is_set = true;
        option->value.text = shared->value.text;
    }
    option->value.array = &option->contents.tensor;
    return array_load(&option->contents, option->value.text);
}

bool operator_options_load(operator_options *options, const arg_parser *parser,
                           const sqw_tensor *input)
{
    for (int i = 0; i < options->count; i++)
        options->items[i].is_set = was_given(parser, options->items[i].info->key);
    for (int i = 0; i < options->count; i++) {
        operator_option *option = &options->items[i];
        const sqw_value_type type = option->info->type;
        if (type == SQW_VALUE_DTYPE) {
            option->value.integer = input->dtype;
            option->is_set = true;
        } else if (type == SQW_VALUE_BOOL) {
            option->value.integer = option->flag;
        } else if (type == SQW_VALUE_PAIRS && option->is_set) {
            load_pairs(parser, option, input->rank);
        } else if (type == SQW_VALUE_ARRAY && !load_array(options, option)) {
            return false;
        }
    }
    return true;
}

bool operator_options_create_plan(const operator_options *options, const arg_parser *parser,
                                  const common_options *common, sqw_plan **plan)
{
    sqw_value *values = zeroed((size_t)options->count * sizeof *values);
    int count = 0;
    for (int i = 0; i < options->count; i++)
        if (options->items[i].is_set)
            values[count++] = options->items[i].value;
    const sqw_status status =
        sqw_plan_create(options->op->name, values, count, (sqw_device){SQW_CPU, 0}, plan);
    free(values);
    return check_plan(parser, common, status, *plan);
}

void operator_options_free(operator_options *options)
{
    for (int i = 0; i < options->count; i++)
        array_free(&options->items[i].contents);
    free(options->items);
}
