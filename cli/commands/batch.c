#include "commands/batch.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "formats/npy.h"
#include "formats/wav.h"

void batch_init(batch_args *batch, arg_parser *parser)
{
    *batch = (batch_args){.parser = parser};
    operator_options_add(&batch->options, parser);
}

void batch_parse(batch_args *batch)
{
    arg_parser *parser = batch->parser;
    const uint32_t traits = batch->options.op->traits;
    if (traits & SQW_ANY_LENGTH) {
        add_text(parser, "length", "LIST", &batch->lengths_text,
                 "the result's length: one number, or one for each sequence");
        mark_input(parser);
    }
    batch_add_offsets(batch, !(traits & SQW_REDUCES));
    parse_with_common(parser, &batch->common);
    batch_require_files(batch);
}

void batch_add_offsets(batch_args *batch, bool for_output)
{
    add_text(batch->parser, "offsets", "LIST", &batch->offsets_text,
             "the input is ragged: 0,3,4 or a .npy file");
    mark_input(batch->parser);
    if (for_output)
        add_text(batch->parser, "output-offsets", "FILE", &batch->output_offsets_path,
                 "write the ragged result's offsets as .npy");
}

void batch_require_files(batch_args *batch)
{
    batch->input_path = require_one_input(batch->parser, &batch->common);
    require_second_output(batch->parser, "--output-offsets", batch->output_offsets_path,
                          &batch->common);
}

bool batch_load(batch_args *batch)
{
    const arg_parser *parser = batch->parser;
    if (batch->output_offsets_path && !batch->offsets_text)
        usage_error(parser, "--output-offsets needs --offsets");
    if (!array_load_integers(&batch->lengths, batch->lengths_text))
        usage_error(parser, "--length: %s", failure());
    if (!array_load_integers(&batch->offsets, batch->offsets_text))
        usage_error(parser, "--offsets: %s", failure());
    if (!array_load(&batch->input, batch->input_path))
        return false;
    sqw_tensor *input = &batch->input.tensor;
    const sqw_tensor *offsets = array_or_null(&batch->offsets);
    if (offsets)
        *input = sqw_ragged(*input, offsets->shape[0] - 1, offsets->data);
    return operator_options_load(&batch->options, parser, input);
}

/* Applies --length by resizing the result, from which sqw_run reads the lengths. `offsets` is NULL
 * for a dense result. */
static bool set_lengths(const sqw_tensor *lengths, sqw_tensor *result, int64_t *offsets)
{
    const int64_t *values = lengths->data, count = lengths->shape[0];
    if (count != 1 && !offsets)
        return fail("--length has %" PRId64 " values; without --offsets it takes one", count);
    if (!offsets) {
        result->shape[result->rank - 1] = values[0];
        return true;
    }
    if (count != 1 && count != result->sequences)
        return fail("--length has %" PRId64 " values for %" PRId64 " clips", count,
                    result->sequences);
    for (int64_t i = 0; i < result->sequences; i++)
        if (__builtin_add_overflow(offsets[i], values[count == 1 ? 0 : i], &offsets[i + 1]))
            return fail("the sum of --length overflows");
    result->shape[0] = offsets[result->sequences];
    return true;
}

static bool compute(const batch_args *batch, const sqw_plan *plan, array *result, array *offsets)
{
    const sqw_tensor *input = &batch->input.tensor, *lengths = array_or_null(&batch->lengths);
    if (!succeeded(sqw_output_shape(plan, input, &result->tensor)))
        return false;
    const char *warning = sqw_input_warning(plan, input);
    if (warning)
        print_notice("warning: %s: %s", input_name(batch->input_path), warning);
    if (input->offsets && !(sqw_plan_traits(plan) & SQW_REDUCES)) {
        offsets->tensor = sqw_vector(NULL, SQW_INT64, input->sequences + 1);
        if (!array_allocate(offsets) ||
            !succeeded(sqw_output_offsets(plan, input, offsets->tensor.data)))
            return false;
        result->tensor.offsets = offsets->tensor.data;
    }
    sqw_args args = sqw_args_defaults();
    args.input = input;
    args.output = &result->tensor;
    return (!lengths || set_lengths(lengths, &result->tensor, offsets->tensor.data)) &&
           array_allocate(result) && succeeded(sqw_run(plan, &args));
}

static bool save(const batch_args *batch, const sqw_tensor *result)
{
    if (!batch->wav_rate)
        return array_save(result, batch->common.output);
    const int row_rank = batch->row_rank ? batch->row_rank : result->rank > 1 ? 2 : 1;
    return wav_check(result, result->rank > row_rank ? result->rank - row_rank : 0) &&
           array_save_wav(result, batch->wav_rate, batch->common.output);
}

bool batch_apply(const batch_args *batch, const sqw_plan *plan)
{
    if (batch->output_offsets_path && sqw_plan_traits(plan) & SQW_REDUCES)
        usage_error(batch->parser, "the result has a row for each sequence, and so no offsets");
    array result = {0}, offsets = {0};
    const bool ok =
        (compute(batch, plan, &result, &offsets) || blame(input_name(batch->input_path))) &&
        save(batch, &result.tensor) &&
        (!batch->output_offsets_path || array_save(&offsets.tensor, batch->output_offsets_path));
    array_free(&result);
    array_free(&offsets);
    return ok;
}

bool batch_run(const batch_args *batch)
{
    sqw_plan *plan = NULL;
    const bool ok =
        operator_options_create_plan(&batch->options, batch->parser, &batch->common, &plan) &&
        batch_apply(batch, plan);
    sqw_plan_destroy(plan);
    return ok;
}

void batch_free(batch_args *batch)
{
    array_free(&batch->input);
    array_free(&batch->offsets);
    array_free(&batch->lengths);
    operator_options_free(&batch->options);
}

/* A pipe can be read only once, so source_open copies
 * it, and the copy then becomes standard input. */
static bool peek_standard_input(bool *is_array)
{
    static const char magic[] = NPY_MAGIC;
    char start[sizeof magic] = "";
    source bytes;
    if (!source_open(&bytes, "-"))
        return blame(input_name("-"));
    source_read(&bytes, 0, start, sizeof start - 1);
    *is_array = strcmp(start, magic) == 0;
    const bool ok =
        (dup2(bytes.descriptor, STDIN_FILENO) >= 0 && lseek(STDIN_FILENO, 0, SEEK_SET) == 0) ||
        fail_errno("cannot read standard input");
    source_close(&bytes);
    return ok;
}

bool holds_array(const char *input, const audio_options *reading, bool *is_array)
{
    *is_array = ends_with(input, ".npy");
    return !is_standard_stream(input) || reading->raw.encoding || isatty(STDIN_FILENO) ||
           peek_standard_input(is_array);
}
