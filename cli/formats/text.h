/* Text as editors on any system save it. */
#ifndef SEQWAVE_CLI_TEXT_H
#define SEQWAVE_CLI_TEXT_H

#include "base/memory.h"

/* Rewrites a file's bytes as a string with no byte-order mark and "\n" after each line. UTF-16
 * with a mark becomes UTF-8; other bytes stay as they are, since file names may be any bytes. */
bool text_normalise(buffer *text);

/* Reads and normalises a file of at most `limit` bytes. */
bool text_load(const char *path, size_t limit, buffer *text);

/* Ends the line that starts at `*text`, and moves to the next. */
char *text_cut_line(char **text);

/* Without the spaces and tabs around it. */
char *text_trim(char *line);

#endif
