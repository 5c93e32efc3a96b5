#include "picture/heatmap.h"

#include <math.h>

/* Converts float16 (10 fraction bits) or bfloat16 (7). An infinity becomes NaN. */
static double half_to_double(uint16_t bits, int fraction_bits)
{
    const int max_exponent = 0x7FFF >> fraction_bits, exponent = (bits & 0x7FFF) >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1),
              scale = -max_exponent / 2 - fraction_bits;
    if (exponent == max_exponent)
        return NAN;
    const double size = exponent ? ldexp(fraction + (1 << fraction_bits), exponent + scale)
                                 : ldexp(fraction, 1 + scale);
    return bits >> 15 ? -size : size;
}

static double value_at(const sqw_tensor *values, int64_t index)
{
    const float *floats = values->data;
    const double *doubles = values->data;
    switch (values->dtype) {
    case SQW_FLOAT16:
        return half_to_double(((const uint16_t *)values->data)[index], 10);
    case SQW_BFLOAT16:
        return half_to_double(((const uint16_t *)values->data)[index], 7);
    case SQW_FLOAT64:
        return doubles[index];
    case SQW_COMPLEX64:
        return hypotf(floats[2 * index], floats[2 * index + 1]);
    case SQW_COMPLEX128:
        return hypot(doubles[2 * index], doubles[2 * index + 1]);
    default:
        return floats[index];
    }
}

static float *column_at(const heatmap *map, int64_t column)
{
    return (float *)map->cells.data + column * HEATMAP_ROWS;
}

static void halve(heatmap *map)
{
    for (int64_t column = 0; column < HEATMAP_COLUMNS / 2; column++)
        for (int row = 0; row < HEATMAP_ROWS; row++)
            column_at(map, column)[row] =
                fmaxf(column_at(map, 2 * column)[row], column_at(map, 2 * column + 1)[row]);
    map->halvings++;
}

static void add_frame(heatmap *map, const sqw_tensor *values, int64_t frame)
{
    if (map->frames >> map->halvings == HEATMAP_COLUMNS)
        halve(map);
    float *cells = column_at(map, map->frames >> map->halvings);
    if (map->frames++ % (INT64_C(1) << map->halvings) == 0)
        for (int row = 0; row < HEATMAP_ROWS; row++)
            cells[row] = NAN;
    for (int64_t band = 0; band < map->bands; band++) {
        const int64_t index = frame * values->strides[0] + band * values->strides[1];
        double value = value_at(values, index);
        if (values->rank == 3)
            value = hypot(value, value_at(values, index + values->strides[2]));
        float *cell = &cells[map->bands > HEATMAP_ROWS ? band * HEATMAP_ROWS / map->bands : band];
        *cell = fmaxf(*cell, (float)value);
    }
}

bool heatmap_add(heatmap *map, const sqw_tensor *values)
{
    if (!buffer_reserve(&map->cells, sizeof(float[HEATMAP_COLUMNS][HEATMAP_ROWS])))
        return false;
    map->bands = values->shape[1];
    for (int64_t frame = 0; frame < values->shape[0]; frame++)
        add_frame(map, values, frame);
    return true;
}

void heatmap_free(heatmap *map)
{
    buffer_free(&map->cells);
}

float heatmap_at(const heatmap *map, int64_t first, int64_t last, int row)
{
    const int64_t cell = map->bands > HEATMAP_ROWS ? row : row * map->bands / HEATMAP_ROWS;
    float largest = NAN;
    for (int64_t column = first >> map->halvings; map->frames && column <= last >> map->halvings;
         column++)
        largest = fmaxf(largest, column_at(map, column)[cell]);
    return largest;
}
