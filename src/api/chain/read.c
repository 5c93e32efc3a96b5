/* Reads saved chains. It checks each size against the bytes that are there before it uses it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/chain/format.h"
#include "base/memory.h"
#include "base/system.h"

enum { MOST_ARRAY_RANK = 3 };

typedef struct chain_reader {
    char *text; /* what is left of a copy, which is cut up as it is read */
    const char *bytes;
    int64_t size, end; /* of the file, and of the arrays so far */
    int steps;
} chain_reader;

/* Takes the next line, with those that continue it. `*value` is NULL if it has no equals sign. */
static const char *take_line(chain_reader *in, const char **value)
{
    char *key = in->text, *to = key;
    for (; *in->text && (*in->text != '\n' || in->text[1] == ' '); in->text += 1 + (*to++ == '\n'))
        *to = *in->text;
    in->text += *in->text != 0;
    *to = 0;
    char *equals = strchr(key, '=');
    *value = equals ? equals + 1 : NULL;
    if (equals)
        *equals = 0;
    return key;
}

static bool comes_next(const chain_reader *in, const char *start)
{
    return !strncmp(in->text, start, strlen(start));
}

static bool skip(const char **text, const char *expected)
{
    const bool found = !strncmp(*text, expected, strlen(expected));
    *text += found ? strlen(expected) : 0;
    return found;
}

static bool read_integer(const char **text, int base, int64_t *integer)
{
    char *end;
    errno = 0;
    *integer = strtoll(*text, &end, base);
    const bool found = end != *text && !errno;
    *text = end;
    return found;
}

static bool read_dtype(const char **text, int64_t *dtype)
{
    for (*dtype = SQW_BOOL; *dtype <= SQW_COMPLEX128; ++*dtype)
        if (skip(text, sqw_dtype_name((sqw_dtype)*dtype)))
            return true;
    return false;
}

/* "[1, 2]", with at most `capacity` numbers. Returns how many, or 0 if it is anything else. */
static int read_list(const char **text, int64_t *numbers, int capacity)
{
    int count = 0;
    while (count < capacity && skip(text, count ? ", " : "["))
        if (!read_integer(text, 10, &numbers[count++]))
            return 0;
    return skip(text, "]") ? count : 0;
}

/* Moves to the next multiple of the alignment, over zeros. */
static sqw_status skip_padding(chain_reader *in)
{
    for (; in->end % SQW_CHAIN_ALIGNMENT && in->end < in->size; in->end++)
        if (in->bytes[in->end])
            return sqw_invalid("byte %" PRId64 " is not 0, so the file was altered", in->end);
    return SQW_OK;
}

static sqw_status find_array(chain_reader *in, const char *key, sqw_tensor *array, int64_t checksum)
{
    SQW_TRY(sqw_check_tensor(key, array));
    SQW_TRY(skip_padding(in));
    const int64_t size = sqw_saved_bytes(array);
    if (in->end % SQW_CHAIN_ALIGNMENT || size > in->size - in->end)
        return sqw_invalid("the file ends inside %s, so it was cut short", key);
    array->data = (void *)(in->bytes + in->end);
    in->end += size;
    if (sqw_crc32(array->data, (size_t)size) != checksum)
        return sqw_invalid("%s does not match its checksum, so the file was altered", key);
    return SQW_OK;
}

typedef union value_memory {
    sqw_tensor array;
    int64_t pairs[SQW_MAX_RANK][2];
} value_memory;

/* False unless the whole text is a value of that type. An array's checksum goes to its `integer`.
 */
static bool parse_value(const char *text, sqw_value *value, value_memory *memory)
{
    char *end;
    int64_t dtype, shape[MOST_ARRAY_RANK];
    int rank;
    switch (value->type) {
    case SQW_VALUE_INTEGER:
        return read_integer(&text, 10, &value->integer) && !*text;
    case SQW_VALUE_REAL:
        value->real = strtod(text, &end);
        return end != text && !*end;
    case SQW_VALUE_BOOL:
        value->integer = !strcmp(text, "true");
        return value->integer || !strcmp(text, "false");
    case SQW_VALUE_DTYPE:
        return read_dtype(&text, &value->integer) && !*text;
    case SQW_VALUE_PAIRS:
        value->pairs = memory->pairs[0];
        while (value->integer < SQW_MAX_RANK && skip(&text, value->integer ? ", " : "["))
            if (read_list(&text, memory->pairs[value->integer++], 2) != 2)
                return false;
        return !strcmp(text, "]");
    case SQW_VALUE_ARRAY:
        rank = read_dtype(&text, &dtype) ? read_list(&text, shape, MOST_ARRAY_RANK) : 0;
        if (!rank)
            return false;
        memory->array = sqw_dense(NULL, (sqw_dtype)dtype, rank, shape);
        value->array = &memory->array;
        return read_integer(&text, 16, &value->integer) && !*text;
    default:
        value->text = text;
        return true;
    }
}

static sqw_status read_value(chain_reader *in, const sqw_operator_info *op, sqw_value *value,
                             value_memory *memory)
{
    const char *text;
    *value = (sqw_value){.key = take_line(in, &text)};
    for (int i = 0; text && sqw_option_at(op, i); i++)
        if (!strcmp(sqw_option_at(op, i)->key, value->key))
            value->type = sqw_option_at(op, i)->type;
    if (value->type == SQW_VALUE_NONE) /* making the plan refuses a key that it does not know */
        return SQW_OK;
    if (!parse_value(text, value, memory))
        return sqw_invalid("%s is '%.40s', which cannot be read", value->key, text);
    return value->array ? find_array(in, value->key, &memory->array, value->integer) : SQW_OK;
}

static sqw_status read_operator(chain_reader *in, const char *name, sqw_plan **plan)
{
    const sqw_operator_info *op = sqw_find_operator(name);
    if (!op)
        return SQW_INVALID_VALUE;
    sqw_value values[SQW_MAX_OPTIONS];
    value_memory memory[SQW_MAX_OPTIONS];
    int count = 0;
    for (; *in->text && !comes_next(in, "step="); count++) {
        SQW_TRY(sqw_check_range("the number of options", count + 1, 0, SQW_MAX_OPTIONS));
        SQW_TRY(read_value(in, op, &values[count], &memory[count]));
    }
    return sqw_plan_create(name, values, count, (sqw_device){SQW_CPU, 0}, plan);
}

static sqw_status read_line(chain_reader *in, const char *key, sqw_value *value)
{
    const char *text, *found = take_line(in, &text);
    if (strcmp(found, key) != 0 || !text || !parse_value(text, value, &(value_memory){0}))
        return sqw_invalid("the text has '%.40s' where it must give %s", found, key);
    return SQW_OK;
}

static sqw_status read_plan(chain_reader *in, int depth, const char **name, sqw_plan **plan);

static sqw_status read_steps(chain_reader *in, bool is_sum, int depth, sqw_plan **plan)
{
    sqw_value steps = {.type = SQW_VALUE_INTEGER}, scale = {.type = SQW_VALUE_REAL};
    SQW_TRY(sqw_check_range("the depth of nested chains", depth, 0, SQW_MAX_CHAIN_DEPTH));
    SQW_TRY(read_line(in, "steps", &steps));
    SQW_TRY(sqw_check_range("steps", steps.integer, 0, SQW_MAX_CHAIN_STEPS - in->steps));
    if (is_sum)
        SQW_TRY(read_line(in, "scale", &scale));
    const int count = (int)steps.integer;
    in->steps += count;
    sqw_plan **plans = sqw_alloc_zeroed(count, sizeof(sqw_plan *));
    sqw_status status = plans ? SQW_OK : SQW_OUT_OF_MEMORY;
    for (int i = 0; status == SQW_OK && i < count; i++) {
        const char *name = "missing";
        status = read_plan(in, depth, &name, &plans[i]);
        if (status != SQW_OK)
            sqw_prefix_error("%s[%d] (%.40s): ", is_sum ? "branches" : "steps", i, name);
    }
    if (status == SQW_OK)
        status = is_sum ? sqw_sum_create(plans, count, scale.real, plan)
                        : sqw_chain_create(plans, count, plan);
    for (int i = 0; plans && i < count; i++)
        sqw_plan_destroy(plans[i]);
    sqw_free(plans);
    return status;
}

static sqw_status read_plan(chain_reader *in, int depth, const char **name, sqw_plan **plan)
{
    sqw_value step = {.type = SQW_VALUE_TEXT};
    SQW_TRY(read_line(in, "step", &step));
    *name = step.text;
    if (!strcmp(*name, "chain") || !strcmp(*name, "sum"))
        return read_steps(in, !strcmp(*name, "sum"), depth + 1, plan);
    return read_operator(in, *name, plan);
}

static sqw_status read_text(chain_reader *in, sqw_plan **plan)
{
    sqw_value version = {.type = SQW_VALUE_INTEGER}, checksum = {.type = SQW_VALUE_TEXT};
    SQW_TRY(read_line(in, "seqwave_chain", &version));
    if (version.integer != SQW_CHAIN_VERSION)
        return sqw_fail(SQW_UNSUPPORTED,
                        "the chain has format version %" PRId64
                        ", but this release reads version %d",
                        version.integer, SQW_CHAIN_VERSION);
    SQW_TRY(read_line(in, "crc32", &checksum));
    char expected[16];
    (void)snprintf(expected, sizeof expected, "%08" PRIx32, sqw_crc32(in->text, strlen(in->text)));
    if (strcmp(checksum.text, expected) != 0)
        return sqw_invalid("the chain's text does not match its checksum, so the file was altered");

    SQW_TRY(skip_padding(in));
    if (in->end % SQW_CHAIN_ALIGNMENT)
        return sqw_invalid("the file ends just after its text, so it was cut short");
    const char *name;
    SQW_TRY(read_plan(in, 0, &name, plan));
    if (*in->text)
        return sqw_invalid("the chain's text goes on after its last step");
    if (in->end < in->size)
        return sqw_invalid("the file goes on after the chain's end, at byte %" PRId64, in->end);
    return SQW_OK;
}

static sqw_status check_start(const void *bytes, int64_t size)
{
    if (size < (int64_t)strlen(SQW_CHAIN_MAGIC) ||
        memcmp(bytes, SQW_CHAIN_MAGIC, strlen(SQW_CHAIN_MAGIC)) != 0)
        return sqw_invalid("it is not a saved chain, which starts with " SQW_CHAIN_MAGIC);
    return sqw_check_range("the size of a saved chain", size, 0, SQW_MAX_CHAIN_BYTES);
}

sqw_status sqw_chain_read(const void *bytes, size_t size, sqw_plan **plan)
{
    SQW_REQUIRE(plan);
    *plan = NULL;
    SQW_REQUIRE(bytes);
    SQW_TRY(check_start(bytes, size < (size_t)SQW_MAX_SIZE ? (int64_t)size : SQW_MAX_SIZE));
    const char *zero = memchr(bytes, 0, size);
    if (!zero)
        return sqw_invalid("the file ends inside its text, so it was cut short");
    const int64_t text_bytes = zero - (const char *)bytes + 1;
    char *text = sqw_alloc(text_bytes, 1);
    if (!text)
        return SQW_OUT_OF_MEMORY;
    chain_reader in = {memcpy(text, bytes, (size_t)text_bytes), bytes, (int64_t)size, text_bytes,
                       0};
    sqw_number_format previous;
    sqw_status status = sqw_enter_plain_numbers(&previous);
    if (status == SQW_OK) {
        status = read_text(&in, plan);
        sqw_leave_plain_numbers(previous);
    }
    sqw_free(text);
    if (status != SQW_OK) {
        sqw_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

static sqw_status read_file(FILE *file, sqw_plan **plan)
{
    char start[sizeof SQW_CHAIN_MAGIC] = "";
    (void)fread(start, 1, sizeof start, file);
    const int64_t size = ferror(file) ? -1 : sqw_file_size(file);
    if (size < 0)
        return sqw_invalid("%s", strerror(errno));
    SQW_TRY(check_start(start, size));
    char *bytes = sqw_alloc(size, 1);
    if (!bytes)
        return SQW_OUT_OF_MEMORY;
    const size_t found = fread(bytes, 1, (size_t)size, file);
    const sqw_status status =
        ferror(file) ? sqw_invalid("%s", strerror(errno)) : sqw_chain_read(bytes, found, plan);
    sqw_free(bytes);
    return status;
}

sqw_status sqw_chain_load(const char *path, sqw_plan **plan)
{
    SQW_REQUIRE(plan);
    *plan = NULL;
    SQW_REQUIRE(path);
    FILE *file = sqw_open_file(path);
    const sqw_status status = file ? read_file(file, plan) : sqw_invalid("%s", strerror(errno));
    if (file)
        (void)fclose(file);
    if (status != SQW_OK)
        sqw_prefix_error("%.200s: ", path);
    return status;
}
