/* The search of folders for recordings. */
#ifndef SEQWAVE_CLI_FOLDERS_H
#define SEQWAVE_CLI_FOLDERS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct path_list {
    char **paths;
    size_t count;
} path_list;

void path_list_add(path_list *list, char *owned_path);
void path_list_free(path_list *list);

/* Set the first two fields, and leave the rest zero. */
typedef struct folder_search {
    bool raw;             /* look for bare samples, not for audio files */
    const char *excluded; /* a folder not to enter on the way, or NULL */

    path_list found;   /* for the caller to free */
    size_t ignored;    /* files that have no audio extension */
    size_t repeated;   /* links to what had been found already */
    size_t unreadable; /* folders that could not be searched; each has been reported */
} folder_search;

/* Finds each file once: by its path with the fewest symbolic links, and among those by the first
 * link in the order of bytes. The folders are absolute, and "" is the root. */
void search_folders(folder_search *search, const path_list *folders);

/* `extensions` have commas between them, and no dots. Letter case is ignored. */
bool has_extension_among(const char *name, const char *extensions);

#endif
