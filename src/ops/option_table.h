/* The table that describes an operator's struct of options, and what is done by reading it. */
#ifndef SQW_OPS_OPTION_TABLE_H
#define SQW_OPS_OPTION_TABLE_H

#include "base/options.h"
#include "base/text.h"
#include "seqwave/operator.h"

enum { SQW_MAX_OPTIONS = 32 };

/* Every struct of options starts like this. */
typedef struct sqw_common_options {
    size_t size;
    sqw_device device;
} sqw_common_options;

/* The field at `offset` has a C type that follows from the option's:
 *
 *     type      field                         if nullable
 *     integer   int64_t                       SQW_AUTO for none
 *     real      double                        const double *
 *     bool      bool                          int64_t: 0, 1 or SQW_AUTO
 *     text      const char *                  NULL for none
 *     array     const sqw_tensor *            NULL for none
 *     dtype     sqw_dtype
 *     pairs     int64_t[SQW_MAX_RANK][2], with their number in the int32_t at `count_offset` */
typedef struct sqw_option {
    sqw_option_info info;
    size_t offset, count_offset;
} sqw_option;

typedef struct sqw_option_table {
    const sqw_option *options;
    int count;
    size_t size, first_size; /* of the struct: today, and in the first release that had it */
} sqw_option_table;

/* A row of a table, in a file that has named its struct `options_type`. It has one of the types
 * below, and then one of SQW_REQUIRED, SQW_NULLABLE and SQW_DEFAULT. */
#define SQW_OPTION(field, text)                                                                    \
    .offset = offsetof(options_type, field), .info.key = #field, .info.help = (text)

#define SQW_INTEGER(from, to) .info.type = SQW_VALUE_INTEGER, .info.low = (from), .info.high = (to)
#define SQW_REAL .info.type = SQW_VALUE_REAL
#define SQW_SWITCH .info.type = SQW_VALUE_BOOL
#define SQW_TEXT .info.type = SQW_VALUE_TEXT
#define SQW_CHOICE(names) .info.type = SQW_VALUE_TEXT, .info.choices = (names)
#define SQW_INPUT_DTYPE .info.type = SQW_VALUE_DTYPE
#define SQW_PAIRS(count) .info.type = SQW_VALUE_PAIRS, .count_offset = offsetof(options_type, count)

#define SQW_REQUIRED .info.flags = SQW_OPTION_REQUIRED
#define SQW_NULLABLE .info.flags = SQW_OPTION_NULLABLE
#define SQW_DEFAULT(kind, field, value)                                                            \
    .info.default_value = {.type = SQW_VALUE_##kind, .field = (value)}

/* An array has its flags in place of those three. */
#define SQW_ARRAY(name, how) .info.type = SQW_VALUE_ARRAY, .info.role = (name), .info.flags = (how)

/* Both fill `options`, of table->size bytes: from a caller's struct of this or an earlier release,
 * or from values by key, into which it may then point. The rest get their defaults. */
sqw_status sqw_options_from_struct(const sqw_option_table *table, const void *given, void *options);
sqw_status sqw_options_from_values(const sqw_option_table *table, const sqw_value *values,
                                   int count, void *options);

/* Checks ranges, choices, and that nothing required is missing. */
sqw_status sqw_check_options(const sqw_option_table *table, const void *options);

/* It points into the options, or to what they point to. */
sqw_value sqw_option_value(const sqw_option *option, const void *options);

/* Write one value, and "key=value, ..." for the options that are not none. Both need plain numbers.
 */
void sqw_print_value(sqw_value value, const char *const *choices, sqw_writer *out);
void sqw_print_options(const sqw_option_table *table, const void *options, sqw_writer *out);

#endif
