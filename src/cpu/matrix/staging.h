/* Lets kernels that need contiguous rows work on any matrix, a few rows at a time. */
#ifndef SQW_CPU_MATRIX_STAGING_H
#define SQW_CPU_MATRIX_STAGING_H

#include "base/memory.h"
#include "cpu/matrix/matrix.h"

typedef struct sqw_stage {
    const sqw_matrix_kernels *matrix;
    sqw_matrix_view room;
    int64_t rows, columns;
} sqw_stage;

static inline sqw_stage sqw_take_stage(sqw_arena *arena, const sqw_matrix_kernels *matrix,
                                       int64_t columns)
{
    enum { MOST_ROWS = 64, SCALARS = 32768 };
    const int64_t rows = sqw_clamp(SCALARS / columns, 1, MOST_ROWS), size = matrix->scalar_bytes;
    char *room = sqw_arena_take(arena, rows * columns, (size_t)size);
    return (sqw_stage){matrix, {room, columns * size, size}, rows, columns};
}

static inline bool sqw_is_staged(const sqw_stage *stage, int64_t column_stride)
{
    return stage->columns > 1 && column_stride != stage->matrix->scalar_bytes;
}

/* Where to write the rows that sqw_stage_out will then leave in `view`. */
static inline sqw_matrix_view sqw_stage_for(const sqw_stage *stage, sqw_matrix_view view)
{
    return sqw_is_staged(stage, view.column_stride)
               ? stage->room
               : (sqw_matrix_view){view.data, view.row_stride, stage->room.column_stride};
}

static inline void sqw_stage_out(const sqw_stage *stage, sqw_matrix_view view, int64_t rows)
{
    if (sqw_is_staged(stage, view.column_stride))
        stage->matrix->copy(view, stage->room, rows, stage->columns);
}

/* Where to read the rows of `view`. */
static inline sqw_matrix_view sqw_stage_in(const sqw_stage *stage, sqw_matrix_view view,
                                           int64_t rows)
{
    if (sqw_is_staged(stage, view.column_stride))
        stage->matrix->copy(stage->room, view, rows, stage->columns);
    return sqw_stage_for(stage, view);
}

#endif
