/* The text that holds every resolved option of a features plan. */
#ifndef SEQWAVE_CLI_SETTINGS_H
#define SEQWAVE_CLI_SETTINGS_H

#include "seqwave/features.h"

enum { SETTINGS_MAX_BYTES = 1 << 28 };

/* A string to free. */
char *settings_of(const sqw_plan *plan);

/* Whether text that any release saved means the same as `resolved`, which is a chain's text
 * or what settings_of gave. */
bool settings_equivalent(const char *saved, const char *resolved);

/* Where the value of a key starts; "" if there is none. */
const char *settings_value(const char *resolved, const char *key);

#endif
