/* Reading what callers put in option structs. `name` is the option's, for the message. */
#ifndef SQW_BASE_OPTIONS_H
#define SQW_BASE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* The size that a struct had when `field` was its last. */
#define SQW_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof((type){0}.field))

/* A public struct starts with its size. It may come from any release since the one in which it had
 * `first_size` bytes, up to this one. */
sqw_status sqw_read_struct_size(const char *name, const void *given, size_t first_size,
                                size_t known_size, size_t *size);

/* Copies such a struct over `known`, whose later fields keep their defaults. */
sqw_status sqw_read_struct(const char *name, const void *given, size_t first_size, void *known,
                           size_t known_size);

sqw_status sqw_check_range(const char *name, int64_t value, int64_t low, int64_t high);

/* Equal but for the case of ASCII letters, whatever the locale. */
bool sqw_same_word(const char *a, const char *b);

/* A list of names ends with NULL. */
#define SQW_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The index of `value` among `choices`, or -1. */
int sqw_index_of(const char *value, const char *const *choices);

/* Likewise, but fails with a message that lists the choices. */
sqw_status sqw_choose(const char *name, const char *value, const char *const *choices, int *index);

/* Fails with a message that suggests `suggestion`, or else the key that is spelt most like `key`.
 * If none is close, it lists them all. */
sqw_status sqw_refuse_key(const char *key, const char *const *keys, const char *suggestion);

#endif
