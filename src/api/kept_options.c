#include "api/kept_options.h"

#include "base/memory.h"
#include "base/tensor.h"

static const void *copy(sqw_arena *arena, const void *from, size_t bytes)
{
    void *to = sqw_arena_take(arena, 1, bytes);
    return to ? memcpy(to, from, bytes) : NULL;
}

static const sqw_tensor *keep_array(sqw_arena *arena, const sqw_problem *problem,
                                    const sqw_tensor *given, const sqw_tensor *resolved)
{
    if ((uintptr_t)resolved - (uintptr_t)problem < problem->op->problem_size)
        return resolved;
    sqw_tensor own = sqw_dense(NULL, given->dtype, given->rank, given->shape);
    if (given->data && problem->device.kind == SQW_CPU)
        own.data = sqw_arena_take(arena, sqw_element_count(&own), sqw_dtype_size(own.dtype));
    if (own.data)
        sqw_copy_elements(own.data, given);
    return copy(arena, &own, sizeof own);
}

static sqw_value *keep_values(sqw_arena *arena, const sqw_problem *problem, const void *given,
                              const void *resolved)
{
    const sqw_option_table *table = &problem->op->table;
    sqw_value *values = sqw_arena_take(arena, table->count, sizeof *values);
    for (int i = 0; i < table->count; i++) {
        sqw_value value = sqw_option_value(&table->options[i], given);
        if (value.type == SQW_VALUE_TEXT)
            value.text = copy(arena, value.text, strlen(value.text) + 1);
        else if (value.type == SQW_VALUE_PAIRS)
            value.pairs = copy(arena, value.pairs, (size_t)value.integer * sizeof(int64_t[2]));
        else if (value.type == SQW_VALUE_ARRAY)
            value.array = keep_array(arena, problem, value.array,
                                     sqw_option_value(&table->options[i], resolved).array);
        if (values)
            values[i] = value;
    }
    return values;
}

sqw_status sqw_keep_options(sqw_plan *plan, const void *given, const void *resolved)
{
    sqw_arena measured = {0};
    (void)keep_values(&measured, plan->problem, given, resolved);
    plan->values = sqw_alloc(measured.used, 1);
    if (!plan->values)
        return SQW_OUT_OF_MEMORY;
    (void)keep_values(&(sqw_arena){(char *)plan->values, 0}, plan->problem, given, resolved);
    return SQW_OK;
}

const sqw_value *sqw_plan_option(const sqw_plan *plan, const char *key)
{
    for (int i = 0; plan && key && i < plan->problem->op->table.count; i++)
        if (!strcmp(plan->values[i].key, key))
            return &plan->values[i];
    return NULL;
}
