#include "commands/batch.h"

#include <inttypes.h>

#include "base/files.h"

void add_batch_options(parser *line, batch_job *job, bool ragged_result)
{
    add_text(line, "offsets", "LIST", &job->offsets_text,
             "the input is ragged: 0,3,4 or a .npy file");
    mark_input(line);
    job->ragged_result = ragged_result;
    if (ragged_result)
        add_text(line, "output-offsets", "FILE", &job->output_offsets_path,
                 "write the ragged result's offsets as .npy");
}

bool batch_load(const parser *line, batch_job *job)
{
    job->input_path = only_input(line, &job->common);
    require_second_output(line, "--output-offsets", job->output_offsets_path, &job->common);
    if (job->output_offsets_path && !job->offsets_text)
        usage_error(line, "--output-offsets needs --offsets");
    if (!array_load_integers(&job->offsets, job->offsets_text))
        usage_error(line, "--offsets: %s", failure());
    if (!array_load(&job->input, job->input_path))
        return false;
    const sqw_tensor *offsets = array_or_null(&job->offsets);
    if (offsets)
        job->input.tensor = sqw_ragged(job->input.tensor, offsets->shape[0] - 1, offsets->data);
    return true;
}

/* The library takes the lengths from the result, whose offsets are NULL if it is dense. */
static bool impose_lengths(const sqw_tensor *lengths, sqw_tensor *result, int64_t *offsets)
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

static bool compute(const batch_job *job, array *result, array *offsets)
{
    const sqw_tensor *input = &job->input.tensor, *lengths = array_or_null(&job->lengths);
    if (!succeeded(sqw_output_shape(job->plan, input, &result->tensor)))
        return false;
    if (input->offsets && job->ragged_result) {
        offsets->tensor = sqw_vector(NULL, SQW_INT64, input->sequences + 1);
        if (!array_allocate(offsets) ||
            !succeeded(sqw_output_offsets(job->plan, input, offsets->tensor.data)))
            return false;
        result->tensor.offsets = offsets->tensor.data;
    }
    sqw_args args = sqw_args_defaults();
    args.input = input;
    args.output = &result->tensor;
    return (!lengths || impose_lengths(lengths, &result->tensor, offsets->tensor.data)) &&
           array_allocate(result) && succeeded(sqw_run(job->plan, &args));
}

int batch_finish(batch_job *job, bool ready)
{
    array result = {0}, offsets = {0};
    const bool ok =
        ready && (compute(job, &result, &offsets) || blame(input_name(job->input_path))) &&
        array_save(&result.tensor, job->common.output) &&
        (!job->output_offsets_path || array_save(&offsets.tensor, job->output_offsets_path));
    array_free(&result);
    array_free(&offsets);
    array_free(&job->input);
    array_free(&job->offsets);
    array_free(&job->lengths);
    sqw_plan_destroy(job->plan);
    return exit_status(ok);
}
