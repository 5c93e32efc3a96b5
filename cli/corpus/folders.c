#include "corpus/folders.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "audio/container.h"
#include "base/files.h"

typedef struct walk {
    folder_search *search;
    char *excluded;  /* its real path */
    void *seen;      /* a search tree of the real paths of folders and recordings */
    path_list links; /* to follow when everything with fewer links has been searched */
} walk;

void path_list_add(path_list *list, char *owned_path)
{
    list->paths = grow_by_one(list->paths, list->count, sizeof(char *));
    list->paths[list->count++] = owned_path;
}

void path_list_free(path_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    free(list->paths);
    *list = (path_list){0};
}

bool has_extension_among(const char *name, const char *extensions)
{
    const char *dot = strrchr(name, '.');
    const size_t length = dot ? strlen(dot + 1) : 0;
    for (const char *at = extensions; length && *at; at += strspn(at, ",")) {
        const size_t listed = strcspn(at, ",");
        if (listed == length && strncasecmp(at, dot + 1, length) == 0)
            return true;
        at += listed;
    }
    return false;
}

static bool has_audio_extension(const char *name, bool raw)
{
    return has_extension_among(name, raw ? "raw,pcm" : CONTAINER_EXTENSIONS);
}

static int by_text(const void *first, const void *second)
{
    return strcmp(first, second);
}

static int by_pointed_text(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

static bool is_new(walk *state, const char *real)
{
    char *copy = format("%s", real);
    char **kept = tsearch(copy, &state->seen, by_text);
    if (kept && *kept == copy)
        return true;
    free(copy);
    state->search->repeated += kept != NULL;
    return !kept;
}

static void visit(walk *state, const char *path, const char *real, mode_t type);

/* Most file systems give the type with the name, which saves a system call for each file. */
static mode_t type_of(const struct dirent *entry, const char *path)
{
    struct stat status;
    if (entry->d_type != DT_UNKNOWN)
        return DTTOIF(entry->d_type);
    return lstat(path, &status) == 0 ? status.st_mode : S_IFREG;
}

static void walk_folder(walk *state, const char *folder, const char *real_folder)
{
    if (!is_new(state, real_folder))
        return;
    DIR *listing = opendir(*folder ? folder : "/");
    for (const struct dirent *entry; listing && (errno = 0, entry = readdir(listing));) {
        if (entry->d_name[0] == '.')
            continue;
        char *path = format("%s/%s", folder, entry->d_name);
        char *real = format("%s/%s", real_folder[1] ? real_folder : "", entry->d_name);
        visit(state, path, real, type_of(entry, path));
        free(path);
        free(real);
    }
    if (errno) {
        print_error("%s/: cannot search it: %s", folder, strerror(errno));
        state->search->unreadable++;
    }
    if (listing)
        closedir(listing);
}

static void visit(walk *state, const char *path, const char *real, mode_t type)
{
    if (S_ISLNK(type)) {
        path_list_add(&state->links, format("%s", path));
    } else if (S_ISDIR(type)) {
        if (!state->excluded || strcmp(real, state->excluded) != 0)
            walk_folder(state, path, real);
    } else if (S_ISFIFO(type) || !has_audio_extension(path, state->search->raw)) {
        state->search->ignored++;
    } else if (is_new(state, real)) {
        path_list_add(&state->search->found, format("%s", path));
    }
}

/* A link that leads nowhere stands for itself, so that reading it reports the fault. */
static void follow_all(walk *state, path_list *paths, bool are_inputs)
{
    if (paths->count)
        qsort(paths->paths, paths->count, sizeof(char *), by_pointed_text);
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->paths[i];
        char *real = realpath(*path ? path : "/", NULL);
        if (are_inputs)
            walk_folder(state, path, real ? real : path);
        else
            visit(state, path, real ? real : path, is_folder(path) ? S_IFDIR : S_IFREG);
        free(real);
    }
    path_list_free(paths);
}

void search_folders(folder_search *search, const path_list *folders)
{
    walk state = {.search = search,
                  .excluded = search->excluded ? realpath(search->excluded, NULL) : NULL};
    path_list round = {0};
    for (size_t i = 0; i < folders->count; i++)
        path_list_add(&round, format("%s", folders->paths[i]));
    for (bool is_first = true; round.count; is_first = false) {
        follow_all(&state, &round, is_first);
        round = state.links;
        state.links = (path_list){0};
    }
    while (state.seen) {
        char *real = *(char **)state.seen;
        tdelete(real, &state.seen, by_text);
        free(real);
    }
    free(state.excluded);
}
