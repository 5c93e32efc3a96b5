/* The default limit on threads, read from copies of what Linux shows in containers. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cpu_quota.h"
#include "support/support.h"

#define V2_MOUNT "30 24 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNTS(root)                                                                            \
    "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n"                                                        \
    "31 24 0:27 " root " /cg/cpuset ro - cgroup cgroup rw,cpuset\n"                                \
    "32 24 0:28 " root " /cg/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"             \
    "33 24 0:29 / /cg/unified rw - cgroup2 cgroup2 rw\n"
#define V1_CGROUPS(path) "5:cpuset:/other\n4:cpu,cpuacct:" path "\n0::/\n"
#define V1_QUOTA(folder, quota)                                                                    \
    folder "/cpu.cfs_quota_us", quota "\n", folder "/cpu.cfs_period_us", "100000\n"

static void write_file(const char *sysroot, const char *name, const char *text)
{
    char path[512];
    (void)snprintf(path, sizeof path, "%s/%s", sysroot, name);
    for (char *slash = path + strlen(sysroot); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

/* `files` has each file's name and then its text. */
static int limit_with(const char *omp_num_threads, const char *const *files)
{
    char sysroot[] = "cgroups-XXXXXX";
    assert_non_null(mkdtemp(sysroot));
    for (; *files; files += 2)
        write_file(sysroot, files[0], files[1]);
    assert_int_equal(setenv("OMP_NUM_THREADS", omp_num_threads, 1), 0);
    const int limit = sqw_default_thread_limit(sysroot);
    assert_int_equal(nftw(sysroot, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    return limit;
}

#define FILES(mounts, cgroups, ...)                                                                \
    ((const char *[]){"proc/self/mountinfo", mounts, "proc/self/cgroup", cgroups, __VA_ARGS__,     \
                      NULL})

static int v2_limit(const char *omp_num_threads, const char *cpu_max)
{
    return limit_with(omp_num_threads, FILES(V2_MOUNT, "0::/\n", "cg/cpu.max", cpu_max));
}

static void a_quota_is_rounded_down_to_one_cpu_or_more(void **state)
{
    (void)state;
    assert_int_equal(v2_limit("", "400000 100000\n"), 4);
    assert_int_equal(v2_limit("", "125000 50000\n"), 2);
    assert_int_equal(v2_limit("", "10000 100000\n"), 1);
    assert_int_equal(v2_limit("", "17592186044415 1000\n"), SQW_MAX_THREADS);
}

static void without_a_quota_there_is_no_limit(void **state)
{
    (void)state;
    assert_int_equal(v2_limit("", "max 100000\n"), SQW_MAX_THREADS);
    assert_int_equal(v2_limit("", ""), SQW_MAX_THREADS);
    assert_int_equal(limit_with("", (const char *[]){NULL}), SQW_MAX_THREADS);
    const char **v1 = FILES(V1_MOUNTS("/"), V1_CGROUPS("/"), V1_QUOTA("cg/cpu,cpuacct", "-1"));
    assert_int_equal(limit_with("", v1), SQW_MAX_THREADS);
}

static void omp_num_threads_lifts_the_limit(void **state)
{
    (void)state;
    assert_int_equal(v2_limit("8", "200000 100000\n"), SQW_MAX_THREADS);
}

static void the_least_quota_of_all_ancestors_holds(void **state)
{
    (void)state;
    const char **v2 = FILES(V2_MOUNT, "0::/pods/a b/job\n", "cg/pods/cpu.max", "600000 100000\n",
                            "cg/pods/a b/cpu.max", "300000 100000\n", "cg/pods/a b/job/cpu.max",
                            "max 100000\n", "cg/pods/other/cpu.max", "100000 100000\n");
    assert_int_equal(limit_with("", v2), 3);
    const char **v1 =
        FILES(V1_MOUNTS("/"), V1_CGROUPS("/pods/job"), V1_QUOTA("cg/cpu,cpuacct/pods", "500000"),
              V1_QUOTA("cg/cpu,cpuacct/pods/job", "700000"), V1_QUOTA("cg/cpuset", "100000"));
    assert_int_equal(limit_with("", v1), 5);
}

static void a_container_may_see_only_its_own_part_of_the_hierarchy(void **state)
{
    (void)state;
    const char **own = FILES(V1_MOUNTS("/docker/f00d"), V1_CGROUPS("/docker/f00d"),
                             V1_QUOTA("cg/cpu,cpuacct", "400000"));
    assert_int_equal(limit_with("", own), 4);
    const char **nested =
        FILES(V1_MOUNTS("/docker/f00d"), V1_CGROUPS("/docker/f00d/job"),
              V1_QUOTA("cg/cpu,cpuacct", "400000"), V1_QUOTA("cg/cpu,cpuacct/job", "200000"));
    assert_int_equal(limit_with("", nested), 2);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_quota_is_rounded_down_to_one_cpu_or_more),
        TEST(without_a_quota_there_is_no_limit),
        TEST(omp_num_threads_lifts_the_limit),
        TEST(the_least_quota_of_all_ancestors_holds),
        TEST(a_container_may_see_only_its_own_part_of_the_hierarchy),
    };
    return RUN_TESTS(tests, argc, argv);
}
