/* Saved chains. An input is a file, whose text gets the right checksum so that its changes reach
 * the parser. Its checksum seeds the choices. */
#include <stdio.h>
#include <stdlib.h>

#include "base/crc32.h"
#include "choices.h"
#include "exercise.h"

static void mend_checksum(char *file)
{
    char *line = strstr(file, "\ncrc32="), *text = line ? strchr(line + 1, '\n') : NULL;
    char digits[9];
    if (!text || text - line != (ptrdiff_t)strlen("\ncrc32=01234567"))
        return;
    (void)snprintf(digits, sizeof digits, "%08" PRIx32, sqw_crc32(text + 1, strlen(text + 1)));
    memcpy(text - 8, digits, 8);
}

static void save_again(const sqw_plan *plan)
{
    size_t size;
    REQUIRE(sqw_chain_write(plan, NULL, 0, &size) == SQW_OK);
    char *file = arena_array((int64_t)size, 1);
    sqw_plan *twin;
    REQUIRE(sqw_chain_write(plan, file, size, &size) == SQW_OK);
    REQUIRE(sqw_chain_read(file, size, &twin) == SQW_OK);
    REQUIRE(strcmp(sqw_plan_text(arena_plan(twin)), sqw_plan_text(plan)) == 0);
}

/* Each step's result must be small, since a run may allocate them all. */
static bool stays_small(const sqw_plan *plan)
{
    static const char *const sizes[] = {"n_fft",          "stride",      "dilation",
                                        "padding_start",  "padding_end", "padding",
                                        "output_padding", "orig_rate",   "new_rate"};
    for (int i = 0; i < COUNT(sizes); i++) {
        const sqw_value *value = sqw_plan_option(plan, sizes[i]);
        if (value && value->type == SQW_VALUE_INTEGER && llabs(value->integer) > 20)
            return false;
    }
    for (int i = 0; sqw_chain_step(plan, i); i++)
        if (!stays_small(sqw_chain_step(plan, i)))
            return false;
    return !sqw_plan_option(plan, "preset") && !sqw_plan_option(plan, "paddings");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint32_t seed = sqw_crc32(data, size);
    uint8_t choices[256];
    for (int i = 0; i < COUNT(choices); i++)
        choices[i] = (uint8_t)(seed * (uint32_t)(2 * i * i + 1) >> 20);
    start_choices(choices, sizeof choices);
    char *file = memcpy(arena_array((int64_t)size + 1, 1), data, size);
    mend_checksum(file);

    sqw_plan *plan;
    sqw_chain_info info = {.size = sizeof info};
    if (sqw_chain_read(file, size, &plan) == SQW_OK) {
        save_again(arena_plan(plan));
        if (sqw_chain_describe(plan, &info) == SQW_OK && info.input.rank && stays_small(plan)) {
            sqw_args args = sqw_args_defaults();
            info.input.shape[0] = choose(40);
            args.input = choose_batch(info.input);
            exercise(plan, args);
        }
    }
    release_all();
    return 0;
}
