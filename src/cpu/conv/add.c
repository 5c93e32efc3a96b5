#include "cpu/conv/add.h"

#include "base/parallel.h"

typedef struct add_work {
    const sqw_matrix_kernels *matrix;
    const sqw_batch *to, *a, *b;
    double scale;
} add_work;

static void add_spans(const void *context, int64_t first, int64_t end, int thread)
{
    (void)thread;
    const add_work *work = context;
    sqw_walk walk = sqw_walk_rows(work->to, first, end);
    for (sqw_span span; sqw_next_span(&walk, SQW_MAX_SIZE, &span);)
        work->matrix->add(sqw_sequence_view(work->to, span.sequence, span.first),
                          sqw_sequence_view(work->a, span.sequence, span.first),
                          work->b ? sqw_sequence_view(work->b, span.sequence, span.first)
                                  : (sqw_matrix_view){0},
                          span.count, work->to->columns, work->scale);
}

void sqw_add_batches(const sqw_conv_kernels *kernels, int threads, const sqw_batch *to,
                     const sqw_batch *a, const sqw_batch *b, double scale)
{
    const double cycles = (double)to->rows * (double)to->columns / 2;
    sqw_parallel_for(sqw_useful_threads(threads, cycles), to->rows, 1, add_spans,
                     &(add_work){kernels->matrix, to, a, b, scale});
}
