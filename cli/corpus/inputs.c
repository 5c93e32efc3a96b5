#include "corpus/inputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "audio/container.h"
#include "base/files.h"
#include "formats/text.h"

/* FNV-1a, folded because its low bits alone mix badly. Job arrays rely on it never changing. */
static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001B3;
    return hash ^ hash >> 32;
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

static void add_entry(input_set *set, const list_entry *entry, char *owned_path)
{
    if (!entry->id)
        widen_root(set, owned_path);
    set->items = grow_by_one(set->items, set->count, sizeof(input_file));
    set->items[set->count++] = (input_file){
        .path = owned_path,
        .name = entry->id ? format("%s%s", entry->id, set->extension) : NULL,
        .has_id = entry->id != NULL,
        .part = entry->part,
        .shard_key = span_is_whole(entry->part) ? 0 : hash_of(entry->path),
    };
}

static bool find_working_folder(input_set *set)
{
    if (!set->working_folder)
        set->working_folder = realpath(".", NULL);
    return set->working_folder || fail_errno("cannot find the working folder");
}

bool inputs_add_paths(input_set *set, char *const *paths, size_t count)
{
    if (!find_working_folder(set))
        return false;
    path_list folders = {0}, *found = &set->search.found;
    for (size_t i = 0; i < count; i++) {
        char *full = absolute(set, paths[i]);
        path_list_add(is_folder(paths[i]) ? &folders : found, full);
    }
    for (size_t i = 0; i < folders.count; i++) {
        char *folder = format("%s/", folders.paths[i]);
        widen_root(set, folder);
        free(folder);
    }
    search_folders(&set->search, &folders);
    for (size_t i = 0; i < found->count; i++)
        add_entry(set, &(list_entry){0}, format("%s", found->paths[i]));
    path_list_free(found);
    path_list_free(&folders);
    return true;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static void report_reading(const char *name, const list *parsed, list_format expected)
{
    if (parsed->count && parsed->format != expected)
        print_notice("%s: read as lines of '%s'; --list-format says otherwise", name,
                     parsed->format == LIST_SCP ? "id path" : "path");
    if (*parsed->unread_column)
        print_notice("%s: warning: the column '%s' is not read; to cut recordings, give 'offset' "
                     "and 'duration' in seconds",
                     name, parsed->unread_column);
}

bool inputs_add_list(input_set *set, const char *list_path, list_options options)
{
    options.is_file = exists;
    options.is_hint = options.format == LIST_UNKNOWN;
    if (options.is_hint)
        options.format = list_format_of(list_path);
    buffer text = {0};
    list parsed = {0};
    const bool ok = find_working_folder(set) && text_load(list_path, LIST_MAX_BYTES, &text) &&
                    list_parse(text.data, &options, &parsed);
    if (ok)
        report_reading(input_name(list_path), &parsed, options.format);
    for (size_t i = 0; ok && i < parsed.count; i++) {
        char *path = list_resolve(&options, parsed.entries[i].path);
        add_entry(set, &parsed.entries[i], absolute(set, path));
        free(path);
    }
    list_free(&parsed);
    buffer_free(&text);
    return ok || blame(input_name(list_path));
}

/* A segment that starts later than its recording has that time in its name, in milliseconds. */
static void name_after_path(const input_set *set, input_file *item, bool keep_extension)
{
    const char *relative = item->path + strlen(set->root), *dot = strrchr(relative, '.');
    const bool cut =
        !keep_extension && dot && dot > relative && dot[-1] != '/' && !strchr(dot, '/');
    const int length = (int)(cut ? (size_t)(dot - relative) : strlen(relative));
    free(item->name);
    item->name = item->part.start ? format("%.*s_%" PRId64 "%s", length, relative,
                                           span_sample_at(item->part.start, 1000), set->extension)
                                  : format("%.*s%s", length, relative, set->extension);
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
        if (by_name_and_path(&set->items[kept - 1], &set->items[i]) == 0 &&
            span_equal(set->items[kept - 1].part, set->items[i].part))
            free_input(&set->items[i]);
        else
            set->items[kept++] = set->items[i];
    }
    set->count = kept;
}

static bool is_plain_audio(const input_file *item)
{
    return has_extension_among(item->path, CONTAINER_SNDFILE_EXTENSIONS);
}

/* a.wav and a.flac would both give a.npy, so each keeps its extension. Beside a.mp4, though, a.wav
 * has the same name as it has alone. */
static bool resolve_collisions(input_set *set, bool *renamed)
{
    *renamed = false;
    for (size_t first = 0, end = 1; first < set->count; first = end++) {
        input_file *group = &set->items[first];
        while (end < set->count && strcmp(set->items[end].name, group->name) == 0)
            end++;
        if (end - first == 1)
            continue;
        size_t plain = 0, ids = 0;
        for (const input_file *item = group; item < set->items + end; item++) {
            plain += is_plain_audio(item);
            ids += item->has_id;
        }
        bool changed = false;
        for (input_file *item = group; item < set->items + end; item++) {
            const size_t length = strlen(item->name);
            if (!item->has_id && (ids || plain != 1 || !is_plain_audio(item)))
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

static int by_name(const void *first, const void *second)
{
    return strcmp(((const input_file *)first)->name, ((const input_file *)second)->name);
}

static bool add_segment(input_set *set, const input_set *recordings, const list_entry *segment)
{
    const input_file key = {.name = format("%s%s", segment->path, set->extension)};
    const input_file *found =
        bsearch(&key, recordings->items, recordings->count, sizeof key, by_name);
    free(key.name);
    if (!found)
        return fail("line %zu has the recording '%s', but no input has that id or name",
                    segment->line, segment->path);
    if (found->part.start)
        return fail("line %zu cuts '%s', which has an offset already", segment->line,
                    segment->path);
    add_entry(set, segment, format("%s", found->path));
    return true;
}

bool inputs_cut_segments(input_set *set, const char *segments_path)
{
    input_set recordings = {.items = set->items, .count = set->count};
    set->items = NULL;
    set->count = 0;
    buffer text = {0};
    list parsed = {0};
    bool ok =
        text_load(segments_path, LIST_MAX_BYTES, &text) && list_parse_segments(text.data, &parsed);
    for (size_t i = 0; ok && i < parsed.count; i++)
        ok = add_segment(set, &recordings, &parsed.entries[i]);
    list_free(&parsed);
    buffer_free(&text);
    inputs_free(&recordings);
    return (ok && inputs_name(set)) || blame(input_name(segments_path));
}

void inputs_keep_shard(input_set *set, int64_t index, int64_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        const input_file item = set->items[i];
        if ((item.shard_key ? item.shard_key : hash_of(item.name)) % (uint64_t)count ==
            (uint64_t)index) {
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
