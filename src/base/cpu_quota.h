/* The share of the processors that Linux's cgroups allow this process, as in a container. */
#ifndef SQW_BASE_CPU_QUOTA_H
#define SQW_BASE_CPU_QUOTA_H

/* The least quota of the process's cgroup and its ancestors, in whole CPUs and at least 1. It is
 * SQW_MAX_THREADS if there is none, or if OMP_NUM_THREADS is set. `sysroot` is put before every
 * path, and is "" except in tests. */
int sqw_default_thread_limit(const char *sysroot);

#endif
