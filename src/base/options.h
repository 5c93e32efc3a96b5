/* Reading what callers put in option structs. `name` is the option's, for the message. */
#ifndef SQW_BASE_OPTIONS_H
#define SQW_BASE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Copies a caller's struct, which starts with its size, over `known`, which holds the defaults.
 * When a struct grows, sizes that earlier releases had must be let through here. */
sqw_status sqw_read_options(const char *name, const void *given, void *known, size_t known_size);

sqw_status sqw_check_range(const char *name, int64_t value, int64_t low, int64_t high);

/* Accepts 0, 1 and SQW_AUTO. */
sqw_status sqw_check_switch(const char *name, int64_t value);

/* Equal but for the case of ASCII letters, whatever the locale. */
bool sqw_same_word(const char *a, const char *b);

/* Finds `value` in `choices`, which ends with NULL. The message lists them. */
sqw_status sqw_choose(const char *name, const char *value, const char *const *choices, int *index);

#endif
