/* Settings as text, one key=value a line, read into and written from a struct by a table of keys.
 *
 * Saved text starts with its version. A key belongs to the version that introduced it, and text of
 * an earlier version gets the value that keeps its meaning. Text is written in the earliest version
 * that can hold it, so settings that use no new key stay the same, byte for byte. */
#ifndef SQW_OPS_SETTINGS_TEXT_H
#define SQW_OPS_SETTINGS_TEXT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

enum { SQW_MAX_SETTINGS_BYTES = 1 << 28, SQW_MAX_KEYS = 64 };

typedef struct sqw_numbers {
    double *values; /* NULL if there are none */
    int64_t count;
} sqw_numbers;

/* A field is a double for a real, sqw_numbers for a list, and otherwise an int64_t, in which a
 * choice or a switch is the index of its name. `auto` is NaN in a double and SQW_AUTO elsewhere. */
typedef enum sqw_key_kind {
    SQW_KEY_INTEGER,
    SQW_KEY_REAL,
    SQW_KEY_CHOICE,
    SQW_KEY_SWITCH,
    SQW_KEY_NUMBERS
} sqw_key_kind;

typedef struct sqw_key {
    const char *name;
    size_t offset;
    sqw_key_kind kind;
    bool may_be_auto;
    double low, high;
    const char *const *choices;
    const char *none; /* the value that `none` stands for, if it is allowed */

    /* A list, or a choice that may be a list instead: where its sqw_numbers are, and their limit.
     */
    size_t numbers_offset;
    int64_t most_numbers;

    const char *const *synonyms; /* other libraries' names for it, which a message corrects */

    /* For a key that version 1 lacks: its first version, and its value, as written, before that. */
    int since;
    const char *earlier;
} sqw_key;

typedef struct sqw_settings_format {
    int version;
    int key_count;
    const sqw_key *keys;
    /* Optional. The earliest version that allows the values which the older keys have. */
    int (*version_of_values)(const void *settings);
} sqw_settings_format;

/* Applies the lines to `settings`, and sets bit k of `*given` if they name key k. `saved` text must
 * have a version, and every key of that version. */
sqw_status sqw_read_settings_text(const sqw_settings_format *format, void *settings,
                                  const char *text, bool saved, uint64_t *given);

/* Gives the keys that version 1 lacks the values that they had before they existed. */
sqw_status sqw_default_later_keys(const sqw_settings_format *format, void *settings);

/* Both need plain numbers. The second is for people: one line, with lists left out. */
void sqw_write_settings_text(const sqw_settings_format *format, const void *settings,
                             sqw_writer *out);
void sqw_print_settings(const sqw_settings_format *format, const void *settings, sqw_writer *out);

/* Replaces `numbers` with room for `count` of them. */
sqw_status sqw_resize_numbers(sqw_numbers *numbers, int64_t count);

#endif
