#include "cpu/pad/transpose.h"

#include <stdbool.h>
#include <stdlib.h>

#include "cpu/pad/copy.h"

enum {
    VECTOR = 16,
    TILE_ROWS = 128,
    TILE_ROW_BYTES = 256,
    TILE_BYTES = TILE_ROWS * TILE_ROW_BYTES
};

/* The target's rows run along `cells`. */
typedef struct tile {
    char *to;
    const char *from;
    sqw_copy_axis rows, cells;
} tile;

typedef unsigned char vector __attribute__((vector_size(VECTOR)));

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (vector){__VA_ARGS__})
#endif

/* Which of two vectors' bytes is byte i of their zip. */
#define ZIP_INDEX(i, half, cell)                                                                   \
    ((i) / (cell) % 2 * VECTOR + (half)*VECTOR / 2 + (i) / (cell) / 2 * (cell) + (i) % (cell))
#define ZIP_INDICES(i, ...)                                                                        \
    ZIP_INDEX(i, __VA_ARGS__), ZIP_INDEX((i) + 1, __VA_ARGS__), ZIP_INDEX((i) + 2, __VA_ARGS__),   \
        ZIP_INDEX((i) + 3, __VA_ARGS__)
#define ZIP(a, b, ...)                                                                             \
    SHUFFLE(a, b, ZIP_INDICES(0, __VA_ARGS__), ZIP_INDICES(4, __VA_ARGS__),                        \
            ZIP_INDICES(8, __VA_ARGS__), ZIP_INDICES(12, __VA_ARGS__))

/* Interleaves the cells of the first or second halves of two vectors. */
SQW_INLINE vector zip(vector a, vector b, int half, int cell)
{
    switch (cell) {
    case 1:
        return half ? ZIP(a, b, 1, 1) : ZIP(a, b, 0, 1);
    case 2:
        return half ? ZIP(a, b, 1, 2) : ZIP(a, b, 0, 2);
    case 4:
        return half ? ZIP(a, b, 1, 4) : ZIP(a, b, 0, 4);
    default:
        return half ? ZIP(a, b, 1, 8) : ZIP(a, b, 0, 8);
    }
}

/* Transposes n = VECTOR / cell vectors by log2(n) perfect shuffles. */
SQW_INLINE void transpose_block(char *to, const char *from, int64_t from_stride, int64_t cell)
{
    const int64_t n = VECTOR / cell;
    const int rounds = __builtin_ctzll((uint64_t)n);
    vector rows[VECTOR], zipped[VECTOR];
    UNROLL
    for (int64_t i = 0; i < n; i++)
        memcpy(&rows[i], from + i * from_stride, VECTOR);
    UNROLL
    for (int round = 0; round < rounds; round++) {
        UNROLL
        for (int64_t i = 0; i < n; i++)
            zipped[i] = zip(rows[i / 2], rows[n / 2 + i / 2], (int)(i % 2), (int)cell);
        UNROLL
        for (int64_t i = 0; i < n; i++)
            rows[i] = zipped[i];
    }
    UNROLL
    for (int64_t i = 0; i < n; i++)
        memcpy(to + i * TILE_ROW_BYTES, &rows[i], VECTOR);
}

/* Goes through a buffer, because rows a power of two apart would evict each other. The last block
 * of each side overlaps its neighbour. */
SQW_INLINE void transpose_tile(tile t, int64_t cell)
{
    const int64_t n = VECTOR / cell, next_tile = t.cells.size * t.cells.from_stride;
    _Alignas(SQW_CACHE_LINE) char buffer[TILE_BYTES];
    for (int64_t j = 0; j < t.cells.size; j += n) {
        const int64_t column = sqw_min(j, t.cells.size - n);
        const char *from = t.from + column * t.cells.from_stride;
        for (int64_t k = 0; k < n; k++)
            for (int64_t at = 0; at < t.rows.size * cell; at += SQW_CACHE_LINE)
                __builtin_prefetch(from + (next_tile + k * t.cells.from_stride + at), 0, 2);
        for (int64_t i = 0; i < t.rows.size; i += n) {
            const int64_t row = sqw_min(i, t.rows.size - n);
            transpose_block(buffer + row * TILE_ROW_BYTES + column * cell, from + row * cell,
                            t.cells.from_stride, cell);
        }
    }
    for (int64_t row = 0; row < t.rows.size; row++) {
        char *to = t.to + row * t.rows.to_stride;
        for (int64_t at = 0; at < TILE_ROW_BYTES; at += SQW_CACHE_LINE)
            __builtin_prefetch(to + TILE_ROW_BYTES + at, 1, 2);
        memcpy(to, buffer + row * TILE_ROW_BYTES, (size_t)(t.cells.size * cell));
    }
}

SQW_INLINE void copy_cells(tile t, int64_t cell)
{
    const bool tall = t.rows.size > t.cells.size;
    const sqw_copy_axis outer = tall ? t.cells : t.rows, inner = tall ? t.rows : t.cells;
    for (int64_t i = 0; i < outer.size; i++) {
        char *to = t.to + i * outer.to_stride;
        const char *from = t.from + i * outer.from_stride;
#pragma GCC unroll 4
        for (int64_t j = 0; j < inner.size; j++)
            sqw_copy(to + j * inner.to_stride, from + j * inner.from_stride, cell);
    }
}

SQW_INLINE void copy_small_cells(tile t, int64_t cell)
{
    if (t.rows.from_stride == cell && t.cells.to_stride == cell &&
        sqw_min(t.rows.size, t.cells.size) * cell >= VECTOR)
        transpose_tile(t, cell);
    else
        copy_cells(t, cell);
}

static void copy_tile(tile t, int64_t cell)
{
    if (cell == 1)
        copy_small_cells(t, 1);
    else if (cell == 2)
        copy_small_cells(t, 2);
    else if (cell == 4)
        copy_small_cells(t, 4);
    else if (cell == 8)
        copy_small_cells(t, 8);
    else
        copy_cells(t, cell);
}

static void reverse(tile *t, sqw_copy_axis *axis)
{
    t->to += (axis->size - 1) * axis->to_stride;
    t->from += (axis->size - 1) * axis->from_stride;
    *axis = (sqw_copy_axis){axis->size, -axis->to_stride, -axis->from_stride};
}

// NOLINTNEXTLINE(readability-non-const-parameter): `to` is written through the tile
void sqw_copy_matrix(char *to, const char *from, sqw_copy_axis a, sqw_copy_axis b, int64_t cell)
{
    const bool along_a = llabs(a.to_stride) < llabs(b.to_stride);
    tile whole = {to, from, along_a ? b : a, along_a ? a : b};
    if (whole.rows.from_stride < 0)
        reverse(&whole, &whole.rows);
    if (whole.cells.to_stride < 0)
        reverse(&whole, &whole.cells);
    const sqw_copy_axis rows = whole.rows, cells = whole.cells;
    if (cells.to_stride == cell && cells.from_stride == cell && cells.size * cell >= VECTOR) {
        for (int64_t row = 0; row < rows.size; row++)
            sqw_copy(whole.to + row * rows.to_stride, whole.from + row * rows.from_stride,
                     cells.size * cell);
        return;
    }

    const int64_t width = sqw_max(TILE_ROW_BYTES / cell, 8);
    for (int64_t row = 0; row < rows.size; row += TILE_ROWS) {
        for (int64_t column = 0; column < cells.size; column += width) {
            tile t = whole;
            t.to += row * rows.to_stride + column * cells.to_stride;
            t.from += row * rows.from_stride + column * cells.from_stride;
            t.rows.size = sqw_min(TILE_ROWS, rows.size - row);
            t.cells.size = sqw_min(width, cells.size - column);
            copy_tile(t, cell);
        }
    }
}
