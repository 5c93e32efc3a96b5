/* Every tensor between steps is ragged and contiguous, and owns its data and its offsets. */
#include "api/chain/stepwise.h"

#include "api/job.h"
#include "base/memory.h"
#include "base/tensor.h"
#include "cpu/conv/add.h"

static const sqw_chain_problem *chain_of(const sqw_job *job)
{
    return (const sqw_chain_problem *)job->problem;
}

/* One of the caller's tensors. A pooled result counts as sequences of one row. */
static sqw_batch caller_batch(const sqw_job *job, const sqw_tensor *tensor, bool is_pooled)
{
    const sqw_tensor *input = job->args.input;
    const int time = is_pooled && input->offsets ? 1 : sqw_outer_rank(chain_of(job), input);
    sqw_tensor view = *tensor;
    if (is_pooled) {
        view.shape[time + 1] = tensor->rank > time ? tensor->shape[time] : 1;
        view.strides[time + 1] = tensor->rank > time ? tensor->strides[time] : 1;
        view.shape[time] = 1;
        view.rank = time + 2;
    }
    return sqw_time_first(&view, time);
}

/* The rows of `own` are those of the batch, sequence after sequence. */
static void exchange_rows(const sqw_batch *caller, const sqw_tensor *own, bool to_caller)
{
    const sqw_tensor flat = sqw_dense(own->data, own->dtype, own->rank, own->shape);
    const sqw_batch rows = sqw_time_first(&flat, 0);
    for (int64_t s = 0; s < caller->sequences; s++) {
        const int64_t first = sqw_first_row(caller, s), count = sqw_length(caller, s);
        if (!count || !rows.columns)
            continue;
        const sqw_batch sequence = sqw_batch_slice(caller, s, 0, count);
        if (to_caller)
            sqw_copy_rows(&sequence, 0, &rows, first, count);
        else
            sqw_copy_rows(&rows, first, &sequence, 0, count);
    }
}

/* Gives `own`, which has its type and width, room for the rows and sequences of a batch. */
static sqw_status allocate_like(const sqw_batch *batch, bool ragged, sqw_tensor *own)
{
    own->shape[0] = batch->rows;
    sqw_make_contiguous(own);
    int64_t *offsets = ragged ? sqw_alloc(batch->sequences + 1, sizeof *offsets) : NULL;
    own->offsets = offsets;
    own->sequences = ragged ? batch->sequences : 0;
    own->data = sqw_alloc(sqw_element_count(own), sqw_dtype_size(own->dtype));
    if (!own->data || (ragged && !offsets))
        return SQW_OUT_OF_MEMORY;
    for (int64_t s = 0; ragged && s <= batch->sequences; s++)
        offsets[s] = sqw_first_row(batch, s);
    return SQW_OK;
}

static sqw_status allocate_twin(const sqw_tensor *model, sqw_tensor *twin)
{
    const sqw_batch batch = sqw_time_first(model, 0);
    *twin = sqw_rows_like(model, 0);
    return allocate_like(&batch, model->offsets, twin);
}

static sqw_status copy_in(const sqw_job *job, const sqw_tensor *tensor, bool is_pooled,
                          sqw_tensor *own)
{
    const sqw_batch batch = caller_batch(job, tensor, is_pooled);
    *own = is_pooled ? sqw_matrix(NULL, tensor->dtype, 0, batch.columns)
                     : sqw_rows_like(tensor, sqw_outer_rank(chain_of(job), job->args.input));
    SQW_TRY(allocate_like(&batch, !is_pooled, own));
    exchange_rows(&batch, own, false);
    return SQW_OK;
}

/* Samples as rows of one channel, or the reverse, if that is the rank asked for. */
static sqw_tensor with_rank(sqw_tensor tensor, int rank)
{
    if (rank > tensor.rank)
        tensor.shape[1] = tensor.strides[1] = 1;
    tensor.rank = rank;
    return tensor;
}

static sqw_status run_step(const sqw_job *job, const sqw_plan *step, sqw_tensor input,
                           sqw_tensor *output)
{
    sqw_tensor rows;
    SQW_TRY(sqw_fit_step(step, &input, &rows));
    return sqw_apply_on_threads(step, &input, job->threads, output);
}

/* Leaves (*total + term) * scale in `*total`. `term` may be NULL. */
static sqw_status accumulate(const sqw_job *job, const sqw_tensor *total, const sqw_tensor *term,
                             double scale)
{
    sqw_conv_kernels kernels;
    SQW_TRY(sqw_choose_conv_kernels(total->dtype, &kernels));
    const sqw_batch to = sqw_time_first(total, 0), from = term ? sqw_time_first(term, 0) : to;
    if (term || scale != 1)
        sqw_add_batches(&kernels, job->threads, &to, &to, term ? &from : NULL, scale);
    return SQW_OK;
}

static sqw_status run_sum(const sqw_job *job, const sqw_tensor *input, sqw_tensor *total)
{
    const sqw_chain_problem *sum = chain_of(job);
    SQW_TRY(run_step(job, sum->steps[0], *input, total));
    for (int i = 1; i < sum->count; i++) {
        sqw_tensor term;
        SQW_TRY(run_step(job, sum->steps[i], *input, &term));
        const sqw_status status = accumulate(job, total, &term, 1);
        sqw_tensor_free(&term);
        SQW_TRY(status);
    }
    return accumulate(job, total, NULL, sum->scale);
}

static void replace(sqw_tensor *tensor, sqw_tensor by)
{
    sqw_tensor_free(tensor);
    *tensor = by;
}

sqw_status sqw_forward_stepwise(const sqw_job *job, sqw_plan *const *stages, int count)
{
    const bool is_sum = chain_of(job)->is_sum;
    sqw_tensor rows = {0};
    sqw_status status = copy_in(job, job->args.input, false, &rows);
    for (int i = 0; status == SQW_OK && i < (is_sum ? 1 : count); i++) {
        sqw_tensor result = {0};
        status = is_sum ? run_sum(job, &rows, &result) : run_step(job, stages[i], rows, &result);
        replace(&rows, result);
    }
    if (status == SQW_OK) {
        const sqw_batch output =
            caller_batch(job, job->args.output, job->problem->traits & SQW_REDUCES);
        exchange_rows(&output, &rows, true);
    }
    sqw_tensor_free(&rows);
    return status;
}

/* Allocates `*grad_input`, even if it fails later. */
static sqw_status step_backward(const sqw_job *job, const sqw_plan *step, sqw_tensor input,
                                const sqw_tensor *grad_output, sqw_tensor *grad_input)
{
    sqw_tensor rows;
    SQW_TRY(sqw_fit_step(step, &input, &rows));
    SQW_TRY(allocate_twin(&input, grad_input));
    const sqw_tensor gradient = with_rank(*grad_output, rows.rank);
    sqw_args args = sqw_args_defaults();
    args.input = &input;
    args.grad_output = &gradient;
    args.grad_input = grad_input;
    args.threads = job->threads;
    return sqw_backward(step, &args);
}

/* Both turn `*gradient` from the result's into the input's. */
static sqw_status sum_backward(const sqw_job *job, const sqw_tensor *input, sqw_tensor *gradient)
{
    const sqw_chain_problem *sum = chain_of(job);
    SQW_TRY(sqw_check_float32_or_64("for the gradient of a sum, input", input));
    sqw_tensor total = {0};
    sqw_status status = accumulate(job, gradient, NULL, sum->scale);
    for (int i = 0; status == SQW_OK && i < sum->count; i++) {
        sqw_tensor term = {0};
        status = step_backward(job, sum->steps[i], *input, gradient, i ? &term : &total);
        if (status == SQW_OK && i)
            status = accumulate(job, &total, &term, 1);
        status = sqw_blame_step(sum, i, status);
        sqw_tensor_free(&term);
    }
    replace(gradient, total);
    return status;
}

static sqw_status chain_backward(const sqw_job *job, const sqw_tensor *input, sqw_tensor *gradient)
{
    const sqw_chain_problem *chain = chain_of(job);
    sqw_tensor *inputs = sqw_alloc_zeroed(chain->count + 1, sizeof *inputs);
    if (!inputs)
        return SQW_OUT_OF_MEMORY;
    inputs[0] = *input;
    sqw_status status = SQW_OK;
    for (int i = 0; status == SQW_OK && i < chain->count - 1; i++)
        status = run_step(job, chain->steps[i], inputs[i], &inputs[i + 1]);
    for (int i = chain->count - 1; i >= 0; i--) {
        sqw_tensor earlier = {0};
        if (status == SQW_OK)
            status = sqw_blame_step(
                chain, i, step_backward(job, chain->steps[i], inputs[i], gradient, &earlier));
        replace(gradient, earlier);
        if (i)
            sqw_tensor_free(&inputs[i]);
    }
    sqw_free(inputs);
    return status;
}

sqw_status sqw_backward_stepwise(const sqw_job *job)
{
    const sqw_args *args = &job->args;
    sqw_tensor input = {0}, gradient = {0};
    sqw_status status = copy_in(job, args->input, false, &input);
    if (status == SQW_OK)
        status = copy_in(job, args->grad_output, job->problem->traits & SQW_REDUCES, &gradient);
    if (status == SQW_OK)
        status = (chain_of(job)->is_sum ? sum_backward : chain_backward)(job, &input, &gradient);
    if (status == SQW_OK) {
        const sqw_batch grad_input = caller_batch(job, args->grad_input, false);
        exchange_rows(&grad_input, &gradient, true);
    }
    sqw_tensor_free(&input);
    sqw_tensor_free(&gradient);
    return status;
}
