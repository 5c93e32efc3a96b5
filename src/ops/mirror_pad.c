#include "ops/mirror_pad.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/tensor.h"
#include "seqwave/mirror_pad.h"

static const char *const mode_names[] = {
    [SQW_PAD_REFLECT] = "reflect", [SQW_PAD_SYMMETRIC] = "symmetric", NULL};
static const char *const side_names[] = {"before", "after"};

typedef sqw_mirror_pad_options options_type;

static const sqw_option option_table[] = {
    {SQW_OPTION(paddings, "before and after, for each axis"), SQW_PAIRS(rank), SQW_REQUIRED},
    {SQW_OPTION(mode, "symmetric repeats the edge, and reflect does not"), SQW_CHOICE(mode_names),
     SQW_DEFAULT(TEXT, text, "reflect")},
    {SQW_OPTION(repeat, "keep folding if a pad is longer than its axis"), SQW_SWITCH,
     SQW_DEFAULT(BOOL, integer, false)},
};

static sqw_status init(sqw_problem *base, void *given)
{
    sqw_mirror_pad_problem *problem = (sqw_mirror_pad_problem *)base;
    const options_type *options = given;
    for (int axis = 0; axis < SQW_MAX_RANK; axis++) {
        for (int side = 0; side < 2; side++) {
            const int64_t pad = options->paddings[axis][side];
            if (pad && axis >= options->rank)
                return sqw_invalid("paddings: the pad %s axis %d is %" PRId64
                                   ", but rank is %d, so there is no such axis",
                                   side_names[side], axis, pad, options->rank);
            if (pad < 0 || pad > SQW_MAX_SIZE)
                return sqw_invalid("paddings: the pad %s axis %d is %" PRId64 ", but must be %s",
                                   side_names[side], axis, pad,
                                   pad < 0 ? "at least 0" : "at most 2^56");
            problem->paddings[axis][side] = pad;
        }
    }
    base->length.offset = problem->paddings[0][0] + problem->paddings[0][1];
    base->input_layout.axes = base->output_layout.axes = SQW_AXES_WHOLE;
    problem->rank = options->rank;
    problem->repeat = options->repeat;
    problem->mode = (sqw_pad_mode)sqw_index_of(options->mode, mode_names);
    return SQW_OK;
}

/* Judges the pads of an axis of `size`, or of one sequence on axis 0 if `sequence` >= 0. */
static sqw_status check_pads(const sqw_mirror_pad_problem *problem, int axis, int64_t sequence,
                             int64_t size)
{
    const int64_t *pads = problem->paddings[axis];
    const int64_t limit = !size             ? 0
                          : problem->repeat ? SQW_MAX_SIZE
                                            : size - (problem->mode == SQW_PAD_REFLECT);
    if (pads[0] <= limit && pads[1] <= limit)
        return SQW_OK;

    char subject[64];
    if (sequence < 0)
        (void)snprintf(subject, sizeof subject, "an axis of size %" PRId64, size);
    else
        (void)snprintf(subject, sizeof subject, "sequence %" PRId64 ", of length %" PRId64,
                       sequence, size);
    const int side = pads[0] <= limit;
    return sqw_invalid("paddings: the pad %s axis %d is %" PRId64
                       ", but %s mode allows at most %" PRId64 " for %s%s",
                       side_names[side], axis, pads[side], mode_names[problem->mode], limit,
                       subject, size ? "; repeat lifts this limit" : "");
}

static sqw_status describe(const sqw_problem *base, const sqw_tensor *input, sqw_shape_rule *output)
{
    const sqw_mirror_pad_problem *problem = (const sqw_mirror_pad_problem *)base;
    if (input->rank != problem->rank)
        return sqw_invalid("input has shape %s, of rank %d, but paddings is for rank %d",
                           sqw_shape_text(input).text, input->rank, problem->rank);
    *output = sqw_leading_axes(input->dtype, input->rank);
    for (int axis = 0; axis < input->rank; axis++) {
        if (axis || !input->offsets)
            SQW_TRY(check_pads(problem, axis, -1, input->shape[axis]));
        output->axes[axis].offset = problem->paddings[axis][0] + problem->paddings[axis][1];
    }
    return SQW_OK;
}

static sqw_status check_length(const sqw_problem *base, int64_t sequence, int64_t length)
{
    return length ? check_pads((const sqw_mirror_pad_problem *)base, 0, sequence, length) : SQW_OK;
}

const sqw_operator sqw_mirror_pad_operator = {
    .info = {"mirror_pad", "Pad an array with its own mirror image", SQW_IS_LINEAR | SQW_ANY_DTYPE},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              SQW_SIZE_THROUGH(options_type, mode)},
    .problem_size = sizeof(sqw_mirror_pad_problem),
    .init = init,
    .describe = describe,
    .check_length = check_length,
};

static bool is_padded(const sqw_pad_axis *axis)
{
    return axis->before || axis->after;
}

/* Whether `outer` only continues a contiguous run of this many bytes in each tensor. */
static bool continues(const sqw_pad_axis *outer, int64_t plain_bytes, int64_t padded_bytes)
{
    return !is_padded(outer) && outer->plain_stride == plain_bytes &&
           outer->padded_stride == padded_bytes;
}

static bool belongs_outside(const sqw_pad_axis *axis, const sqw_pad_axis *other, bool backward)
{
    if (backward && is_padded(axis) && is_padded(other))
        return false;
    return backward ? llabs(axis->plain_stride) > llabs(other->plain_stride)
                    : llabs(axis->padded_stride) > llabs(other->padded_stride);
}

static void insert_axis(sqw_pad_geometry *geometry, sqw_pad_axis axis, bool backward)
{
    const int outermost = geometry->sequences && geometry->rank;
    int at = geometry->rank++;
    for (; at > outermost && belongs_outside(&axis, &geometry->axes[at - 1], backward); at--)
        geometry->axes[at] = geometry->axes[at - 1];
    geometry->axes[at] = axis;
}

static void merge_axes(sqw_pad_geometry *geometry)
{
    sqw_pad_axis *outer = geometry->axes;
    for (int axis = 1; axis < geometry->rank; axis++) {
        sqw_pad_axis inner = geometry->axes[axis];
        if (!is_padded(&inner) &&
            continues(outer, inner.size * inner.plain_stride, inner.size * inner.padded_stride))
            inner.size *= outer->size;
        else
            outer++;
        *outer = inner;
    }
    geometry->rank = (int)(outer - geometry->axes) + 1;
}

sqw_pad_geometry sqw_pad_geometry_of(const sqw_job *job, int64_t cell_limit)
{
    const sqw_mirror_pad_problem *problem = (const sqw_mirror_pad_problem *)job->problem;
    const bool backward = job->args.grad_output;
    const sqw_tensor *plain = backward ? job->args.grad_input : job->args.input;
    const sqw_tensor *padded = backward ? job->args.grad_output : job->args.output;
    const int64_t element = (int64_t)sqw_dtype_size(plain->dtype);
    sqw_pad_geometry geometry = {
        .plain = plain->data, .padded = padded->data, .mode = problem->mode, .cell_bytes = element};

    for (int index = 0; index < plain->rank; index++) {
        const sqw_pad_axis axis = {plain->shape[index], problem->paddings[index][0],
                                   problem->paddings[index][1], plain->strides[index] * element,
                                   padded->strides[index] * element};
        if (index == 0 && is_padded(&axis)) /* else the boundaries of sequences do not matter */
            geometry.sequences = plain->sequences;
        if (sqw_padded_size(&axis) > 1)
            insert_axis(&geometry, axis, backward);
    }
    if (!geometry.rank)
        insert_axis(&geometry, (sqw_pad_axis){1, 0, 0, element, element}, backward);
    merge_axes(&geometry);

    const sqw_pad_axis *last = &geometry.axes[geometry.rank - 1];
    if (geometry.rank > 1 && continues(last, element, element) &&
        last->size * element <= cell_limit) {
        geometry.cell_bytes = last->size * element;
        geometry.rank--;
    }
    return geometry;
}
