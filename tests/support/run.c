#include "support/run.h"

#include "support/arena.h"
#include "support/checks.h"
#include "support/device.h"

sqw_status try_output_shape(const sqw_plan *plan, const sqw_tensor *input, sqw_tensor *output)
{
    return sqw_output_shape(plan, to_device(input), output);
}

sqw_tensor *new_output(const sqw_plan *plan, const sqw_tensor *input, layout order)
{
    const sqw_tensor *moved = to_device(input);
    sqw_tensor result;
    assert_ok(sqw_output_shape(plan, moved, &result));
    sqw_tensor *output = new_tensor(result.dtype, result.rank, result.shape, order);

    /* Only the refusal tells a dense result from a ragged one of no sequences. */
    if (input->offsets && result.sequences == input->sequences) {
        int64_t *offsets = arena_guarded((size_t)(result.sequences + 1) * sizeof *offsets);
        const sqw_status status = sqw_output_offsets(plan, moved, offsets);
        if (result.sequences)
            assert_ok(status);
        if (status == SQW_OK)
            *output = sqw_ragged(*output, result.sequences, offsets);
    }
    return output;
}

sqw_args args_on_device(const sqw_args *host)
{
    sqw_args args = *host;
    const sqw_tensor **roles[] = {&args.input,       &args.output,
                                  &args.window,      &args.weight,
                                  &args.bias,        &args.padding_data,
                                  &args.grad_output, &args.grad_input,
                                  &args.grad_bias,   &args.grad_padding_data,
                                  &args.grad_weight};
    for (int64_t i = 0; i < COUNT(roles); i++)
        *roles[i] = to_device(*roles[i]);
    args.stream = device_stream();
    return args;
}

void add_workspace(sqw_args *args, size_t bytes)
{
    args->workspace = to_device(new_tensor(SQW_UINT8, SHAPE((int64_t)bytes), CONTIGUOUS))->data;
    args->workspace_size = bytes;
}

static void fetch(const sqw_tensor *host, const sqw_tensor *moved)
{
    if (host)
        from_device(host, moved);
}

sqw_status try_run(const sqw_plan *plan, const sqw_args *args)
{
    const int64_t mark = arena_mark();
    sqw_args moved = args_on_device(args);
    size_t bytes;
    sqw_status status = sqw_workspace_size(plan, &moved, &bytes);
    if (status == SQW_OK) {
        add_workspace(&moved, bytes);
        status = sqw_run(plan, &moved);
        fetch(args->output, moved.output);
    }
    release_to(mark);
    return status;
}

sqw_status try_backward(const sqw_plan *plan, const sqw_args *args)
{
    const int64_t mark = arena_mark();
    sqw_args moved = args_on_device(args);
    size_t bytes;
    sqw_status status = sqw_backward_workspace_size(plan, &moved, &bytes);
    if (status == SQW_OK) {
        add_workspace(&moved, bytes);
        status = sqw_backward(plan, &moved);
        fetch(args->grad_input, moved.grad_input);
        fetch(args->grad_weight, moved.grad_weight);
        fetch(args->grad_bias, moved.grad_bias);
        fetch(args->grad_padding_data, moved.grad_padding_data);
    }
    release_to(mark);
    return status;
}

sqw_tensor *run_forward(const sqw_plan *plan, const sqw_tensor *input, layout order)
{
    sqw_tensor *output = new_output(plan, input, order);
    sqw_args args = sqw_args_defaults();
    args.input = input;
    args.output = output;
    assert_ok(try_run(plan, &args));
    assert_gaps_untouched(output);
    return output;
}

sqw_tensor *run_backward(const sqw_plan *plan, const sqw_tensor *input,
                         const sqw_tensor *grad_output, layout order)
{
    sqw_tensor *grad_input = new_like(input, order);
    sqw_args args = sqw_args_defaults();
    args.input = input;
    args.grad_output = grad_output;
    args.grad_input = grad_input;
    assert_ok(try_backward(plan, &args));
    assert_gaps_untouched(grad_input);
    return grad_input;
}
