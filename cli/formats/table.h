/* Lists with named columns: CSV and TSV with a header, and JSON lines. */
#ifndef SEQWAVE_CLI_TABLE_H
#define SEQWAVE_CLI_TABLE_H

#include "formats/list.h"

/* Whether the text starts as a table of options->format does. */
bool table_is_marked(const char *text, const list_options *options);

bool table_parse_separated(const char *text, const list_options *options, list *parsed);
bool table_parse_json(char *text, const list_options *options, list *parsed);

#endif
