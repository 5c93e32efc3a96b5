#include <stdio.h>

#include "api/chain/format.h"

#define CHECKSUM_LINE "crc32=%08" PRIx32 "\n"

enum { CHECKSUM_LINE_BYTES = sizeof "crc32=01234567\n" - 1 };

/* Writing goes over the plan twice, first only to count. */
typedef struct chain_writer {
    sqw_writer text;
    char *bytes;
    int64_t end; /* of the arrays so far */
} chain_writer;

static sqw_status write_array(chain_writer *out, const char *key, const sqw_tensor *array)
{
    if (!array->data)
        return sqw_invalid("the plan was made without the data of its %s", key);
    const int64_t start = sqw_round_up(out->end, SQW_CHAIN_ALIGNMENT),
                  size = sqw_saved_bytes(array);
    if (out->bytes) {
        memset(out->bytes + out->end, 0, (size_t)(start - out->end));
        memcpy(out->bytes + start, array->data, (size_t)size);
    }
    out->end = sqw_size_sum(start, size);
    sqw_write(&out->text, "%s%s %08" PRIx32, sqw_dtype_name(array->dtype),
              sqw_shape_text(array).text, out->bytes ? sqw_crc32(array->data, (size_t)size) : 0);
    return SQW_OK;
}

static sqw_status write_value(chain_writer *out, const sqw_option_info *option, sqw_value value)
{
    if (value.type == SQW_VALUE_NONE) {
        if (option->default_value.type != SQW_VALUE_NONE)
            sqw_write(&out->text, "%s\n", option->key);
        return SQW_OK;
    }
    sqw_write(&out->text, "%s=", option->key);
    if (value.type == SQW_VALUE_ARRAY)
        SQW_TRY(write_array(out, option->key, value.array));
    else if (value.type == SQW_VALUE_TEXT)
        sqw_write_indented(&out->text, value.text, " ");
    else
        sqw_print_value(value, NULL, &out->text);
    sqw_write(&out->text, "\n");
    return SQW_OK;
}

static sqw_status write_plan(chain_writer *out, const sqw_plan *plan)
{
    const sqw_operator *op = plan->problem->op;
    const sqw_chain_problem *chain = sqw_chain_of(plan);
    sqw_write(&out->text, "step=%s\n", op->info.name);
    if (chain)
        sqw_write(&out->text, "steps=%d\n", chain->count);
    for (int i = 0; i < op->table.count; i++)
        SQW_TRY(write_value(out, &op->table.options[i].info, plan->values[i]));
    for (int i = 0; chain && i < chain->count; i++)
        SQW_TRY(sqw_blame_step(chain, i, write_plan(out, chain->steps[i])));
    return SQW_OK;
}

static sqw_status write_chain(const sqw_plan *plan, char *bytes, size_t capacity, size_t *needed)
{
    char head[64];
    const int magic = snprintf(head, sizeof head, SQW_CHAIN_MAGIC "%d\n", SQW_CHAIN_VERSION);
    const int64_t text_start = magic + CHECKSUM_LINE_BYTES;
    chain_writer counted = {0};
    SQW_TRY(write_plan(&counted, plan));
    const int64_t text_end = text_start + (int64_t)counted.text.used + 1;
    const int64_t size = sqw_size_sum(sqw_round_up(text_end, SQW_CHAIN_ALIGNMENT), counted.end);
    SQW_TRY(sqw_check_range("the size of a saved chain", size, 0, SQW_MAX_CHAIN_BYTES));
    *needed = (size_t)size;
    if (!bytes)
        return SQW_OK;
    if (capacity < *needed)
        return sqw_invalid("capacity is %zu, but the chain needs %zu bytes", capacity, *needed);

    chain_writer out = {{bytes + text_start, counted.text.used + 1, 0},
                        bytes,
                        sqw_round_up(text_end, SQW_CHAIN_ALIGNMENT)};
    memset(bytes, 0, (size_t)out.end);
    SQW_TRY(write_plan(&out, plan));
    (void)snprintf(head + magic, sizeof head - (size_t)magic, CHECKSUM_LINE,
                   sqw_crc32(out.text.text, out.text.used));
    memcpy(bytes, head, (size_t)text_start);
    return SQW_OK;
}

sqw_status sqw_chain_write(const sqw_plan *plan, void *bytes, size_t capacity, size_t *needed)
{
    SQW_REQUIRE(plan);
    SQW_REQUIRE(needed);
    if (plan->problem->device.kind != SQW_CPU)
        return sqw_fail(SQW_UNSUPPORTED,
                        "the plan is for %s, but only one for the CPU can be saved",
                        sqw_device_text(plan->problem->device).text);
    sqw_number_format previous;
    SQW_TRY(sqw_enter_plain_numbers(&previous));
    const sqw_status status = write_chain(plan, bytes, capacity, needed);
    sqw_leave_plain_numbers(previous);
    return status;
}
