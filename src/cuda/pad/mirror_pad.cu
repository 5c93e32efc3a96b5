/* mirror_pad on the GPU. Each word of the written tensor is gathered by one thread. */
#include "cuda/pad/flat.cuh"
#include "cuda/rows.cuh"

namespace sqw
{
namespace
{

constexpr int WORDS_PER_THREAD = 8; /* loads in flight, which share one walk over the outer axes */

/* Division by a multiplication where 31 bits suffice: a GPU has no instruction for it. */
struct divisor {
    int64_t value;
    uint32_t multiplier;
    int shift;

    /* Returns the remainder, and leaves the quotient in `n`. */
    __device__ int64_t split(int64_t &n) const
    {
        const int64_t whole = n;
        n = (n | value) >> 31 ? n / value
                              : (__umulhi((uint32_t)n, multiplier) + (uint32_t)n) >> shift;
        return whole - n * value;
    }
};

divisor divisor_of(int64_t value)
{
    divisor d = {value, 0, 0};
    if (value >> 31)
        return d;
    while (INT64_C(1) << d.shift < value)
        d.shift++;
    d.multiplier = (uint32_t)((((INT64_C(1) << d.shift) - value) << 32) / value + 1);
    return d;
}

struct pad_task {
    sqw_pad_geometry geometry;
    sqw_batch plain, padded;     /* axis 0, if it is ragged */
    divisor sizes[SQW_MAX_RANK]; /* of the written tensor */
    divisor cell;                /* its words */
    int64_t items;

    /* Forward: an item is a segment of the last axis. */
    int64_t row_words;
    divisor segments;
    thread_layout threads;

    sqw_dtype scalar; /* backward: an item is one of these */
};

sqw_batch axis_0_of(const sqw_tensor *tensor)
{
    sqw_batch batch = {};
    batch.data = (char *)tensor->data;
    batch.sequences = tensor->sequences;
    batch.rows = tensor->shape[0];
    batch.offsets = tensor->device_offsets;
    return batch;
}

pad_task task_of(const sqw_job *job)
{
    const sqw_args &args = job->args;
    const bool backward = args.grad_output;
    pad_task task = {};
    task.geometry = sqw_pad_geometry_of(job, SQW_MAX_SIZE);
    if (task.geometry.sequences) {
        task.plain = axis_0_of(backward ? args.grad_input : args.input);
        task.padded = axis_0_of(backward ? args.grad_output : args.output);
    }
    task.items = 1;
    for (int a = 0; a < task.geometry.rank; a++) {
        const sqw_pad_axis &axis = task.geometry.axes[a];
        const int64_t padded =
            !a && task.padded.offsets ? task.padded.rows : sqw_padded_size(&axis);
        task.sizes[a] = divisor_of(backward ? axis.size : padded);
        task.items *= task.sizes[a].value;
    }
    return task;
}

/* The sequence of a ragged axis that a thread last looked at. */
struct cursor {
    extent plain, padded;
};

/* The input that an output of an axis reads. */
template <bool RAGGED> DEVICE int64_t source_of(const pad_task &t, int a, int64_t output, cursor &c)
{
    sqw_pad_axis axis = t.geometry.axes[a];
    if (!RAGGED || a)
        return sqw_pad_source(&axis, t.geometry.mode, output);
    if (output < c.padded.first || output >= c.padded.first + c.padded.length) {
        const int64_t sequence = sqw_sequence_of(&t.padded, output);
        c = {extent_of(t.plain, sequence), extent_of(t.padded, sequence)};
    }
    axis.size = c.plain.length;
    return axis.size
               ? c.plain.first + sqw_pad_source(&axis, t.geometry.mode, output - c.padded.first)
               : 0;
}

template <typename Word, bool RAGGED>
KERNEL(THREADS, RAGGED || sizeof(Word) > 4 ? 2 : 3)
copy_words(TASK(pad_task) t)
{
    const int last = t.geometry.rank - 1;
    const sqw_pad_axis &last_axis = t.geometry.axes[last];
    cursor c = {};
    for (int64_t item = t.threads.first_row(); item < t.items; item += t.threads.row_step()) {
        int64_t rest = item;
        const int64_t first =
            t.segments.split(rest) * t.threads.lanes() * WORDS_PER_THREAD + t.threads.lane();
        const char *from = t.geometry.plain;
        char *to = t.geometry.padded;
        for (int a = last - 1; a >= 0; a--) {
            const int64_t output = t.sizes[a].split(rest);
            from += source_of<RAGGED>(t, a, output, c) * t.geometry.axes[a].plain_stride;
            to += output * t.geometry.axes[a].padded_stride;
        }

        Word words[WORDS_PER_THREAD] = {};
        Word *targets[WORDS_PER_THREAD] = {};
        UNROLL
        for (int i = 0; i < WORDS_PER_THREAD; i++) {
            int64_t output = first + i * t.threads.lanes();
            if (output < t.row_words) {
                const int64_t word = t.cell.value > 1 ? t.cell.split(output) : 0;
                const int64_t input = source_of<RAGGED>(t, last, output, c);
                words[i] = ((const Word *)(from + input * last_axis.plain_stride))[word];
                targets[i] = (Word *)(to + output * last_axis.padded_stride) + word;
            }
        }
        UNROLL
        for (int i = 0; i < WORDS_PER_THREAD; i++)
            if (targets[i])
                *targets[i] = words[i];
    }
}

template <typename Word> sqw_status copy_in(queue q, pad_task t)
{
    if (flat_task flat; describe_flat(t.geometry, sizeof(Word), &flat))
        return launch_flat<Word>(q, flat);
    const int64_t row_cells = t.sizes[t.geometry.rank - 1].value;
    t.cell = divisor_of(t.geometry.cell_bytes / (int64_t)sizeof(Word));
    t.row_words = row_cells * t.cell.value;
    t.threads = {shift_for(sqw_ceil_div(t.row_words, WORDS_PER_THREAD), WARP)};
    t.segments = divisor_of(sqw_ceil_div(t.row_words, WORDS_PER_THREAD << t.threads.shift));
    t.items = t.items / row_cells * t.segments.value;
    return launch(q, t.geometry.sequences ? copy_words<Word, true> : copy_words<Word, false>,
                  t.threads.over(t.items), t);
}

/* In the widest word that every cell is aligned to. */
sqw_status forward(const sqw_job *job, queue q)
{
    const pad_task task = task_of(job);
    const sqw_pad_geometry &g = task.geometry;
    uintptr_t bits = (uintptr_t)g.plain | (uintptr_t)g.padded | (uintptr_t)g.cell_bytes;
    for (int a = 0; a < g.rank; a++)
        bits |= (uintptr_t)(g.axes[a].plain_stride | g.axes[a].padded_stride);
    return (bits & 1   ? copy_in<uint8_t>
            : bits & 2 ? copy_in<uint16_t>
            : bits & 4 ? copy_in<uint32_t>
            : bits & 8 ? copy_in<uint64_t>
                       : copy_in<uint4>)(q, task);
}

/* One axis of an iterator over the outputs that read an input. */
struct axis_counter {
    sqw_pad_axis axis;
    int64_t input, first, output, end;
};

/* Moves on to the next reader in row-major order. False after the last. */
DEVICE bool next_reader(axis_counter *counters, int count, sqw_pad_mode mode, const char *&reader)
{
    for (axis_counter *d = counters; d < counters + count; d++) {
        const int64_t next = sqw_next_reader(&d->axis, mode, d->input, d->output + 1);
        const int64_t output = next < d->end ? next : d->first;
        reader += (output - d->output) * d->axis.padded_stride;
        d->output = output;
        if (next < d->end)
            return true;
    }
    return false;
}

template <typename Sum> KERNEL(THREADS, 4) sum_readers(TASK(pad_task) t)
{
    const sqw_pad_geometry &g = t.geometry;
    const int64_t scalar_bytes = g.cell_bytes / t.cell.value;
    for (int64_t item = grid_thread(); item < t.items; item += grid_threads()) {
        int64_t rest = item;
        const int64_t in_cell = t.cell.split(rest) * scalar_bytes;
        char *to = g.plain + in_cell;
        const char *reader = g.padded + in_cell;
        axis_counter
            counters[SQW_MAX_RANK]; /* innermost first, for the axes with several readers */
        int count = 0;
        bool is_read = true;
        for (int a = g.rank - 1; a >= 0; a--) {
            axis_counter d = {g.axes[a], t.sizes[a].split(rest), 0, 0, sqw_padded_size(&g.axes[a])};
            to += d.input * d.axis.plain_stride;
            if (!a && g.sequences) {
                const row_location at = locate_row(t.plain, d.input);
                const extent padded = extent_of(t.padded, at.sequence);
                d.axis.size = sqw_max(extent_of(t.plain, at.sequence).length, at.row + 1);
                d.input = at.row;
                d.end = padded.length;
                reader += padded.first * d.axis.padded_stride;
            }
            const bool is_inner =
                d.input > d.axis.before && d.input < d.axis.size - 1 - d.axis.after;
            d.output = d.first =
                is_inner ? d.axis.before + d.input : sqw_next_reader(&d.axis, g.mode, d.input, 0);
            is_read &= d.first < d.end;
            reader += d.first * d.axis.padded_stride;
            if (!is_inner)
                counters[count++] = d;
        }
        Sum sum = -(Sum)0;
        for (; is_read; is_read = next_reader(counters, count, g.mode, reader))
            sum += (Sum)sqw_read_scalar(reader, t.scalar);
        sqw_write_scalar(to, t.scalar, sum);
    }
}

sqw_status backward(const sqw_job *job, queue q)
{
    pad_task t = task_of(job);
    t.scalar = sqw_part_dtype(job->args.grad_input->dtype);
    t.cell = divisor_of(t.geometry.cell_bytes / (int64_t)sqw_dtype_size(t.scalar));
    t.items *= t.cell.value;
    return launch(q, IN_PRECISION(t.scalar, sum_readers), grid_for(t.items), t);
}

void name_kernel(const sqw_problem *, const void *, char *text, size_t capacity)
{
    (void)snprintf(text, capacity, "gather, %d words per thread, cuda", WORDS_PER_THREAD);
}

} // namespace
} // namespace sqw

const sqw_engine sqw_cuda_mirror_pad = {
    sizeof(sqw::gpu),
    sqw::prepare<>,
    sqw::release_state,
    {sqw::no_scratch, sqw::enqueue<sqw::forward>},
    {sqw::no_scratch, sqw::enqueue<sqw::backward>},
    sqw::name_kernel,
};
