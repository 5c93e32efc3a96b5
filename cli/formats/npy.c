/* A file is the magic string, two bytes of version, the header's length (two bytes in version 1,
 * then four), a Python dictionary with the keys descr, fortran_order and shape, and the data. */
#include "formats/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/report.h"

enum { MAGIC_BYTES = 6, TEXT_BYTES = 32, ALIGNMENT = 64, MIN_HEADER = 128 };

static const char magic[] = NPY_MAGIC;
static const char native_order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';
static const char foreign_order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '<' : '>';

static const char *const type_codes[] = {
    [SQW_BOOL] = "b1",    [SQW_INT8] = "i1",      [SQW_UINT8] = "u1",       [SQW_INT16] = "i2",
    [SQW_UINT16] = "u2",  [SQW_INT32] = "i4",     [SQW_UINT32] = "u4",      [SQW_INT64] = "i8",
    [SQW_UINT64] = "u8",  [SQW_FLOAT16] = "f2",   [SQW_BFLOAT16] = "u2",    [SQW_FLOAT32] = "f4",
    [SQW_FLOAT64] = "f8", [SQW_COMPLEX64] = "c8", [SQW_COMPLEX128] = "c16",
};

typedef struct cursor {
    const char *at, *end;
} cursor;

typedef struct description {
    sqw_dtype dtype;
    bool swapped;
    bool fortran_order;
    int32_t rank;
    int64_t shape[SQW_MAX_RANK];
    size_t data_start;
} description;

static bool malformed(void)
{
    return fail("its .npy header is malformed");
}

/* Skips blanks, and then `token` if it comes next. */
static bool consume(cursor *text, const char *token)
{
    while (text->at < text->end && *text->at && strchr(" \t\r\n", *text->at))
        text->at++;
    const size_t length = strlen(token);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, token, length) != 0)
        return false;
    text->at += length;
    return true;
}

static bool consume_string(cursor *text, char value[TEXT_BYTES])
{
    if (!consume(text, "'") && !consume(text, "\""))
        return false;
    const char *close = memchr(text->at, text->at[-1], (size_t)(text->end - text->at));
    if (!close || close - text->at >= TEXT_BYTES)
        return false;
    memcpy(value, text->at, (size_t)(close - text->at));
    value[close - text->at] = '\0';
    text->at = close + 1;
    return true;
}

static bool consume_size(cursor *text, int64_t *size)
{
    consume(text, "");
    const char *first = text->at;
    for (*size = 0; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++)
        if (__builtin_mul_overflow(*size, 10, size) ||
            __builtin_add_overflow(*size, *text->at - '0', size))
            return false;
    if (text->at == first)
        return false;
    consume(text, "L"); /* from Python 2 */
    return true;
}

static bool parse_type(cursor *text, description *array)
{
    char descr[TEXT_BYTES];
    if (consume(text, "["))
        return fail("it holds records; only arrays of numbers can be read");
    if (!consume_string(text, descr))
        return malformed();
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    array->swapped = descr[0] == foreign_order;
    for (size_t dtype = SQW_BOOL; dtype < COUNT_OF(type_codes); dtype++) {
        array->dtype = (sqw_dtype)dtype;
        if (strcmp(code, type_codes[dtype]) == 0)
            return true;
    }
    return fail("its type is '%s'; allowed are bool, integers, float16 to float64, complex64 and "
                "complex128, spelt as NumPy writes them, such as '<f4'",
                descr);
}

static bool parse_order(cursor *text, description *array)
{
    array->fortran_order = consume(text, "True");
    return array->fortran_order || consume(text, "False") || malformed();
}

static bool parse_shape(cursor *text, description *array)
{
    if (!consume(text, "("))
        return malformed();
    for (array->rank = 0; !consume(text, ")");) {
        if (array->rank == SQW_MAX_RANK)
            return fail("it has more than %d axes", SQW_MAX_RANK);
        if (!consume_size(text, &array->shape[array->rank++]))
            return malformed();
        if (!consume(text, ","))
            return consume(text, ")") || malformed();
    }
    return true;
}

static bool parse_dictionary(cursor text, description *array)
{
    static const struct {
        const char *name;
        bool (*parse)(cursor *, description *);
    } keys[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};

    unsigned seen = 0;
    if (!consume(&text, "{"))
        return malformed();
    for (size_t entry = 0; entry < COUNT_OF(keys); entry++) {
        char name[TEXT_BYTES];
        if ((entry && !consume(&text, ",")) || !consume_string(&text, name) || !consume(&text, ":"))
            return malformed();
        size_t key = 0;
        while (key < COUNT_OF(keys) && strcmp(name, keys[key].name) != 0)
            key++;
        if (key == COUNT_OF(keys) || seen & 1U << key)
            return malformed();
        seen |= 1U << key;
        if (!keys[key].parse(&text, array))
            return false;
    }
    consume(&text, ",");
    return consume(&text, "}") || malformed();
}

static bool find_dictionary(const char *file, size_t size, cursor *text)
{
    if (size >= 2 && memcmp(file, "PK", 2) == 0)
        return fail("it is a zip archive, such as .npz; save the array with numpy.save");
    if (size < MAGIC_BYTES + 6 || memcmp(file, magic, MAGIC_BYTES) != 0)
        return fail("it is not a .npy file");
    const unsigned char *fields = (const unsigned char *)file + MAGIC_BYTES;
    if (fields[0] < 1 || fields[0] > 3 || fields[1] != 0)
        return fail("its .npy version is %d.%d; allowed are 1.0, 2.0 and 3.0", fields[0],
                    fields[1]);
    const size_t length_bytes = fields[0] == 1 ? 2 : 4, start = MAGIC_BYTES + 2 + length_bytes;
    size_t length = 0;
    for (size_t i = 0; i < length_bytes; i++)
        length |= (size_t)fields[2 + i] << 8 * i;
    if (length > NPY_MAX_HEADER_READ)
        return fail("its header has %zu bytes; the limit is %d", length, NPY_MAX_HEADER_READ);
    if (length > size - start)
        return fail("it is truncated: it ends inside its header");
    *text = (cursor){file + start, file + start + length};
    return true;
}

static void reverse_axes(int64_t *values, int32_t rank)
{
    for (int32_t low = 0, high = rank - 1; low < high; low++, high--) {
        const int64_t value = values[low];
        values[low] = values[high];
        values[high] = value;
    }
}

static void swap_byte_order(char *data, size_t bytes, sqw_dtype dtype)
{
    const bool has_parts = dtype == SQW_COMPLEX64 || dtype == SQW_COMPLEX128;
    const size_t width = sqw_dtype_size(dtype) / (has_parts ? 2 : 1);
    for (size_t start = 0; start < bytes; start += width)
        for (size_t low = start, high = start + width - 1; low < high; low++, high--) {
            const char byte = data[low];
            data[low] = data[high];
            data[high] = byte;
        }
}

static bool read_header(const char *file, size_t size, description *header, sqw_tensor *array)
{
    cursor text;
    *header = (description){0};
    if (!find_dictionary(file, size, &text) || !parse_dictionary(text, header))
        return false;
    header->data_start = (size_t)(text.end - file);

    /* Fortran order is C order with the axes reversed. */
    if (header->fortran_order)
        reverse_axes(header->shape, header->rank);
    *array = sqw_dense(NULL, header->dtype, header->rank, header->shape);
    if (header->fortran_order) {
        reverse_axes(array->shape, array->rank);
        reverse_axes(array->strides, array->rank);
    }
    return succeeded(sqw_tensor_check(array));
}

bool npy_measure(const char *file, size_t size, size_t *total_size)
{
    description header;
    sqw_tensor array;
    if (!read_header(file, size, &header, &array))
        return false;
    *total_size = header.data_start + sqw_tensor_bytes(&array);
    return true;
}

bool npy_parse(char *file, size_t size, sqw_tensor *array)
{
    description header;
    if (!read_header(file, size, &header, array))
        return false;
    const size_t start = header.data_start, bytes = sqw_tensor_bytes(array);
    if (bytes > size - start)
        return fail("it is truncated: its shape needs %zu bytes, and %zu follow the header", bytes,
                    size - start);
    array->data = start % sizeof(double) ? memmove(file, file + start, bytes) : file + start;
    if (header.swapped)
        swap_byte_order(array->data, bytes, array->dtype);
    return true;
}

size_t npy_header(const sqw_tensor *array, char header[NPY_MAX_HEADER_WRITTEN])
{
    enum { START = MAGIC_BYTES + 4, LIMIT = NPY_MAX_HEADER_WRITTEN };
    const char *code = type_codes[array->dtype];
    size_t used = START;
    used += (size_t)snprintf(header + used, LIMIT - used,
                             "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                             sqw_dtype_size(array->dtype) == 1 ? '|' : native_order, code);
    for (int32_t axis = 0; axis < array->rank; axis++)
        used += (size_t)snprintf(header + used, LIMIT - used, "%s%" PRId64, axis ? ", " : "",
                                 array->shape[axis]);
    used += (size_t)snprintf(header + used, LIMIT - used, "%s), }", array->rank == 1 ? "," : "");

    const size_t size = used < MIN_HEADER ? MIN_HEADER : (used / ALIGNMENT + 1) * ALIGNMENT;
    const char fields[] = {1, 0, (char)(size - START), 0};
    memcpy(header, magic, sizeof magic - 1);
    memcpy(header + MAGIC_BYTES, fields, sizeof fields);
    memset(header + used, ' ', size - used);
    header[size - 1] = '\n';
    return size;
}
