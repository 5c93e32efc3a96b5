/* JSON objects on one line, whose members are read as text, with null as "". A byte of a file's
 * name that is not UTF-8 is written \udc80 to \udcff, as Python's os functions expect. */
#ifndef SEQWAVE_CLI_JSON_H
#define SEQWAVE_CLI_JSON_H

#include <stdint.h>

#include "base/memory.h"

/* The first member on a line opens the object, and json_end closes it and the line. */
void json_put_string(buffer *text, const char *key, const char *value);
void json_put_integer(buffer *text, const char *key, int64_t value);
void json_end(buffer *text);

/* All zeros at first; it can be reused for many lines. */
typedef struct json_object {
    buffer strings; /* each key and then its value, with a NUL after each */
    size_t count;
} json_object;

/* Records no failure. */
bool json_parse(const char *line, json_object *object);

/* "" and 0 for a member that is missing. */
const char *json_string(const json_object *object, const char *key);
int64_t json_integer(const json_object *object, const char *key);

#endif
