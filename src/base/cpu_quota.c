#include "base/cpu_quota.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/system.h"
#include "seqwave/runtime.h"

enum { PATH_BYTES = 1024 }; /* one more than the widths in the formats below */

static FILE *open_in(const char *folder, const char *name)
{
    char path[2 * PATH_BYTES];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? sqw_open_file(path) : NULL;
}

/* Reads a file's first `count` numbers. Those that are missing, or "max", are 0. */
static void read_numbers(const char *folder, const char *name, int64_t *numbers, int count)
{
    char text[64] = "", *at = text;
    FILE *file = open_in(folder, name);
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        (void)fclose(file);
    }
    for (int i = 0; i < count; i++)
        numbers[i] = strtoll(at, &at, 10);
}

static int64_t own_quota(const char *cgroup, bool v2)
{
    int64_t times[2]; /* the quota, and the period in which it may be spent */
    if (v2) {
        read_numbers(cgroup, "cpu.max", times, 2);
    } else {
        read_numbers(cgroup, "cpu.cfs_quota_us", &times[0], 1);
        read_numbers(cgroup, "cpu.cfs_period_us", &times[1], 1);
    }
    return times[0] > 0 && times[1] > 0 ? sqw_max(times[0] / times[1], 1) : SQW_MAX_THREADS;
}

static bool lists_cpu(const char *names)
{
    char list[PATH_BYTES + 2];
    (void)snprintf(list, sizeof list, ",%s,", names);
    return strstr(list, ",cpu,");
}

/* The process's cgroup: in v2's one hierarchy, or in v1's for the CPU. */
static bool find_cgroup(const char *sysroot, bool v2, char path[PATH_BYTES])
{
    FILE *file = open_in(sysroot, "proc/self/cgroup");
    if (!file)
        return false;
    char line[PATH_BYTES], controllers[PATH_BYTES];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = v2 ? sscanf(line, "0::%1023[^\n]", path) == 1
                   : sscanf(line, "%*[0-9]:%1023[^:]:%1023[^\n]", controllers, path) == 2 &&
                         lists_cpu(controllers);
    (void)fclose(file);
    return found;
}

/* The quota that one line of mountinfo leads to. */
static int64_t mounted_quota(const char *sysroot, const char *line)
{
    char root[PATH_BYTES], mount[PATH_BYTES], type[16], options[PATH_BYTES], cgroup[PATH_BYTES];
    const char *tail = strstr(line, " - cgroup");
    if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", root, mount) != 2 ||
        sscanf(tail, " - %15s %*s %1023s", type, options) != 2)
        return SQW_MAX_THREADS;
    const bool v2 = !strcmp(type, "cgroup2");
    if (!(v2 || lists_cpu(options)) || !find_cgroup(sysroot, v2, cgroup))
        return SQW_MAX_THREADS;

    /* A container may see only the part of the hierarchy from `root` down. */
    const size_t hidden = strcmp(root, "/") ? strlen(root) : 0;
    const char *below = strncmp(cgroup, root, hidden) ? "" : cgroup + hidden;
    char folder[3 * PATH_BYTES];
    if (snprintf(folder, sizeof folder, "%s%s%s/", sysroot, mount, below) >= (int)sizeof folder)
        return SQW_MAX_THREADS;
    const char *top = folder + strlen(sysroot) + strlen(mount);
    int64_t quota = SQW_MAX_THREADS;
    for (char *slash; (slash = strrchr(top, '/'));) {
        *slash = '\0';
        quota = sqw_min(quota, own_quota(folder, v2));
    }
    return quota;
}

static int least_quota(const char *sysroot)
{
    int64_t quota = SQW_MAX_THREADS;
    FILE *mounts = open_in(sysroot, "proc/self/mountinfo");
    if (mounts) {
        for (char line[3 * PATH_BYTES]; fgets(line, sizeof line, mounts);)
            quota = sqw_min(quota, mounted_quota(sysroot, line));
        (void)fclose(mounts);
    }
    return (int)quota;
}

int sqw_default_thread_limit(const char *sysroot)
{
    const char *wanted = getenv("OMP_NUM_THREADS");
    return wanted && *wanted ? SQW_MAX_THREADS : least_quota(sysroot);
}
