#include "corpus/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "formats/list.h"
#include "formats/text.h"

/* The folders above the one being searched, for detecting a cycle of symbolic links. */
typedef struct ancestor {
    struct stat status;
    const struct ancestor *parent;
} ancestor;

static bool has_audio_extension(const char *name, bool raw)
{
    static const char *const extensions[] = {
        ".wav",  ".wave",  ".flac", ".mp3",  ".ogg", ".oga", ".opus", ".mp2",
        ".mpga", ".aif",   ".aiff", ".aifc", ".au",  ".snd", ".caf",  ".w64",
        ".rf64", ".bwf",   ".sph",  ".nist", ".voc", ".paf", ".svx",  ".8svx",
        ".sf",   ".ircam", ".pvf",  ".avr",  ".sds", ".wve", ".xi",
    };
    if (raw)
        return ends_with(name, ".raw") || ends_with(name, ".pcm");
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (ends_with(name, extensions[i]))
            return true;
    return false;
}

/* An absolute path with no ".", ".." or doubled slash; "/" becomes "". Links keep their names,
 * except before "..", which leaves the folder that the link points to. */
static char *absolute(const input_set *set, const char *path)
{
    buffer clean = {0};
    buffer_add(&clean, path[0] == '/' || !set->working_folder[1] ? "" : set->working_folder);
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length == 1 && path[0] == '.')
            continue;
        buffer_add(&clean, "/");
        buffer_append(&clean, path, length);
        char *resolved = ends_with(clean.data, "/..") ? realpath(clean.data, NULL) : NULL;
        if (resolved) {
            clean.size = 0;
            buffer_add(&clean, resolved[1] ? resolved : "");
            free(resolved);
        }
    }
    return clean.data;
}

/* Shortens the root until it is a prefix of `path`. */
static void widen_root(input_set *set, const char *path)
{
    if (!set->root)
        set->root = format("%s", path);
    size_t shared = 0;
    for (size_t i = 0; path[i] && path[i] == set->root[i]; i++)
        if (path[i] == '/')
            shared = i + 1;
    set->root[shared] = '\0';
}

static void add_file(input_set *set, char *owned_path, const char *id)
{
    if (!id)
        widen_root(set, owned_path);
    set->items = grow_by_one(set->items, set->count, sizeof(input_file));
    set->items[set->count++] = (input_file){.path = owned_path,
                                            .name = id ? format("%s%s", id, set->extension) : NULL,
                                            .has_id = id != NULL};
}

static bool is_cycle(const ancestor *folder)
{
    for (const ancestor *above = folder->parent; above; above = above->parent)
        if (above->status.st_dev == folder->status.st_dev &&
            above->status.st_ino == folder->status.st_ino)
            return true;
    return false;
}

/* `folder` ends in a slash. */
static void walk_folder(input_set *set, const char *folder, const ancestor *parent)
{
    ancestor here = {.parent = parent};
    if (stat(folder, &here.status) == 0 && is_cycle(&here))
        return;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (errno = 0, entry = readdir(listing));) {
        if (entry->d_name[0] == '.')
            continue;
        char *path = format("%s%s", folder, entry->d_name);
        if (entry->d_type != DT_REG && is_folder(path)) {
            char *inner = format("%s/", path);
            walk_folder(set, inner, &here);
            free(inner);
        } else if (has_audio_extension(path, set->raw) && entry->d_type != DT_FIFO) {
            add_file(set, path, NULL);
            continue;
        } else {
            set->ignored++;
        }
        free(path);
    }
    if (errno) {
        print_error("%s: cannot search it: %s", folder, strerror(errno));
        set->unreadable++;
    }
    if (listing)
        closedir(listing);
}

static bool find_working_folder(input_set *set)
{
    if (!set->working_folder)
        set->working_folder = realpath(".", NULL);
    return set->working_folder || fail_errno("cannot find the working folder");
}

bool inputs_add_path(input_set *set, const char *path)
{
    if (!find_working_folder(set))
        return false;
    char *full = absolute(set, path);
    if (!is_folder(path)) {
        add_file(set, full, NULL);
        return true;
    }
    char *folder = format("%s/", full);
    widen_root(set, folder);
    walk_folder(set, folder, NULL);
    free(folder);
    free(full);
    return true;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool inputs_add_list(input_set *set, const char *list_path)
{
    buffer text = {0};
    list parsed = {0};
    const bool ok = find_working_folder(set) && text_load(list_path, LIST_MAX_BYTES, &text) &&
                    list_parse(text.data, exists, &parsed);
    for (size_t i = 0; ok && i < parsed.count; i++)
        add_file(set, absolute(set, parsed.entries[i].path), parsed.entries[i].id);
    free(parsed.entries);
    buffer_free(&text);
    return ok || blame(input_name(list_path));
}

static void name_after_path(const input_set *set, input_file *item, bool keep_extension)
{
    const char *relative = item->path + strlen(set->root), *dot = strrchr(relative, '.');
    const bool cut =
        !keep_extension && dot && dot > relative && dot[-1] != '/' && !strchr(dot, '/');
    free(item->name);
    item->name = format("%.*s%s", (int)(cut ? (size_t)(dot - relative) : strlen(relative)),
                        relative, set->extension);
}

static int by_name_and_path(const void *first, const void *second)
{
    const input_file *a = first, *b = second;
    const int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->path, b->path);
}

static void free_input(input_file *item)
{
    free(item->path);
    free(item->name);
}

static void sort_unique(input_set *set)
{
    qsort(set->items, set->count, sizeof(input_file), by_name_and_path);
    size_t kept = 1;
    for (size_t i = 1; i < set->count; i++) {
        if (by_name_and_path(&set->items[kept - 1], &set->items[i]) == 0)
            free_input(&set->items[i]);
        else
            set->items[kept++] = set->items[i];
    }
    set->count = kept;
}

/* a.wav and a.flac would both give a.npy, so each keeps its extension. */
static bool resolve_collisions(input_set *set, bool *renamed)
{
    *renamed = false;
    for (size_t first = 0, end = 1; first < set->count; first = end++) {
        input_file *group = &set->items[first];
        while (end < set->count && strcmp(set->items[end].name, group->name) == 0)
            end++;
        if (end - first == 1)
            continue;
        bool changed = false;
        for (input_file *item = group; item < set->items + end; item++) {
            const size_t length = strlen(item->name);
            if (!item->has_id)
                name_after_path(set, item, true);
            changed |= strlen(item->name) != length;
        }
        if (!changed)
            return fail("%s and %s would both be written to %s; give them different ids",
                        group[0].path, group[1].path, group->name);
        *renamed = true;
    }
    return true;
}

bool inputs_name(input_set *set)
{
    if (set->count == 0)
        return fail("found no audio files");
    for (size_t i = 0; i < set->count; i++)
        if (!set->items[i].has_id)
            name_after_path(set, &set->items[i], false);
    for (bool renamed = true; renamed;) {
        sort_unique(set);
        if (!resolve_collisions(set, &renamed))
            return false;
    }
    return true;
}

/* FNV-1a, folded because its low bits alone mix badly. Job arrays rely on it never changing. */
static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001B3;
    return hash ^ hash >> 32;
}

void inputs_keep_shard(input_set *set, int64_t index, int64_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        const input_file item = set->items[i];
        if (hash_of(item.name) % (uint64_t)count == (uint64_t)index) {
            set->items[i] = set->items[kept];
            set->items[kept++] = item;
        }
    }
    set->other_shards = set->count - kept;
    set->count = kept;
}

void inputs_free(input_set *set)
{
    for (size_t i = 0; i < set->count + set->other_shards; i++)
        free_input(&set->items[i]);
    free(set->items);
    free(set->working_folder);
    free(set->root);
}
