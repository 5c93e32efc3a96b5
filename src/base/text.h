/* Writing text, and numbers that read the same in any locale. */
#ifndef SQW_BASE_TEXT_H
#define SQW_BASE_TEXT_H

#include <stddef.h>

#include "seqwave/status.h"

/* As with snprintf, `used` counts what did not fit too. With no `text` it only counts. */
typedef struct sqw_writer {
    char *text;
    size_t capacity, used;
} sqw_writer;

__attribute__((format(printf, 2, 3))) void sqw_write(sqw_writer *out, const char *format, ...);

/* Writes `text` with `indent` after each of its line breaks. */
void sqw_write_indented(sqw_writer *out, const char *text, const char *indent);

/* With no more digits than it takes to read back exactly. Needs plain numbers. */
void sqw_write_real(sqw_writer *out, double value);

/* strtod and printf follow the thread's locale and the C library's rounding mode, which on x86 is
 * not the one that arithmetic uses. Between these two calls they follow neither. */
typedef struct sqw_number_format {
    void *locale;
    int rounding;
} sqw_number_format;

sqw_status sqw_enter_plain_numbers(sqw_number_format *previous);
void sqw_leave_plain_numbers(sqw_number_format previous);

#endif
