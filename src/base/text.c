#include "base/text.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/system.h"

void sqw_write(sqw_writer *out, const char *format, ...)
{
    const bool has_room = out->text && out->used < out->capacity;
    va_list arguments;
    va_start(arguments, format);
    out->used += (size_t)vsnprintf(has_room ? out->text + out->used : NULL,
                                   has_room ? out->capacity - out->used : 0, format, arguments);
    va_end(arguments);
}

void sqw_write_indented(sqw_writer *out, const char *text, const char *indent)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        sqw_write(out, "%.*s\n%s", (int)(end - text), text, indent);
    sqw_write(out, "%s", text);
}

void sqw_write_real(sqw_writer *out, double value)
{
    char number[32] = "0"; /* as most of a filter bank is */
    for (int digits = DBL_DIG; (value != 0 || signbit(value)) && digits <= DBL_DECIMAL_DIG;
         digits++) {
        (void)snprintf(number, sizeof number, "%.*g", digits, value);
        if (digits < DBL_DECIMAL_DIG && strtod(number, NULL) == value)
            break;
    }
    sqw_write(out, "%s", number);
}

sqw_status sqw_enter_plain_numbers(sqw_number_format *previous)
{
    *previous = (sqw_number_format){sqw_enter_c_locale(), fegetround()};
    if (!previous->locale)
        return sqw_fail(SQW_OUT_OF_MEMORY, "cannot allocate the C locale");
    (void)fesetround(FE_TONEAREST);
    return SQW_OK;
}

/* The caller is inside the library's floating-point mode, which fesetround must not change. */
void sqw_leave_plain_numbers(sqw_number_format previous)
{
    const uint64_t mode = sqw_enter_float_mode();
    (void)fesetround(previous.rounding);
    sqw_leave_float_mode(mode);
    sqw_leave_c_locale(previous.locale);
}
