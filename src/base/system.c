#define _GNU_SOURCE      /* for sched_getaffinity */
#define _DARWIN_C_SOURCE /* for _SC_NPROCESSORS_ONLN */

#include "base/system.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32

#include <malloc.h>
#include <windows.h>

void *sqw_system_alloc(size_t alignment, size_t bytes)
{
    return _aligned_malloc(bytes, alignment);
}

void sqw_system_free(void *memory)
{
    _aligned_free(memory);
}

FILE *sqw_open_file(const char *path)
{
    const int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, NULL, 0);
    wchar_t *wide = length ? calloc((size_t)length, sizeof *wide) : NULL;
    errno = length ? ENOMEM : EILSEQ;
    FILE *file = wide && MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, length)
                     ? _wfopen(wide, L"rbN")
                     : NULL;
    free(wide);
    return file;
}

int64_t sqw_file_size(FILE *file)
{
    const int64_t size = _fseeki64(file, 0, SEEK_END) ? -1 : _ftelli64(file);
    return size < 0 || _fseeki64(file, 0, SEEK_SET) ? -1 : size;
}

typedef struct saved_locale {
    int mode;
    char name[];
} saved_locale;

void *sqw_enter_c_locale(void)
{
    const int mode = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    const char *name = setlocale(LC_NUMERIC, NULL);
    saved_locale *saved = malloc(sizeof *saved + strlen(name) + 1);
    if (!saved) {
        (void)_configthreadlocale(mode);
        return NULL;
    }
    saved->mode = mode;
    memcpy(saved->name, name, strlen(name) + 1);
    (void)setlocale(LC_NUMERIC, "C");
    return saved;
}

void sqw_leave_c_locale(void *previous)
{
    saved_locale *saved = previous;
    (void)setlocale(LC_NUMERIC, saved->name);
    (void)_configthreadlocale(saved->mode);
    free(saved);
}

int sqw_count_cores(void)
{
    return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

static SRWLOCK lock = SRWLOCK_INIT;
static CONDITION_VARIABLE conditions[SQW_CONDITIONS];
static void (*thread_function)(void);

static DWORD WINAPI enter_thread(void *unused)
{
    (void)unused;
    thread_function();
    return 0;
}

bool sqw_start_thread(void (*run)(void))
{
    HMODULE self; /* pinned, since the thread's code must never be unloaded */
    (void)GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                             (LPCWSTR)&lock, &self);
    if (!thread_function)
        thread_function = run;
    const HANDLE thread = CreateThread(NULL, 0, enter_thread, NULL, 0, NULL);
    return thread && CloseHandle(thread);
}

void sqw_lock(void)
{
    AcquireSRWLockExclusive(&lock);
}

void sqw_unlock(void)
{
    ReleaseSRWLockExclusive(&lock);
}

void sqw_wait(sqw_condition condition)
{
    (void)SleepConditionVariableSRW(&conditions[condition], &lock, INFINITE, 0);
}

void sqw_wake(sqw_condition condition, bool all)
{
    (all ? WakeAllConditionVariable : WakeConditionVariable)(&conditions[condition]);
}

void sqw_after_fork(void (*forget)(void))
{
    (void)forget; /* there is no fork */
}

#else

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

void *sqw_system_alloc(size_t alignment, size_t bytes)
{
    return aligned_alloc(alignment, bytes);
}

void sqw_system_free(void *memory)
{
    free(memory);
}

FILE *sqw_open_file(const char *path)
{
    return fopen(path, "rb");
}

int64_t sqw_file_size(FILE *file)
{
    const int64_t size = fseeko(file, 0, SEEK_END) ? -1 : ftello(file);
    return size < 0 || fseeko(file, 0, SEEK_SET) ? -1 : size;
}

void *sqw_enter_c_locale(void)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : NULL;
}

void sqw_leave_c_locale(void *previous)
{
    freelocale(uselocale(previous));
}

int sqw_count_cores(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t conditions[] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
static void (*thread_function)(void), (*fork_function)(void);

static void *enter_thread(void *unused)
{
    thread_function();
    return unused;
}

bool sqw_start_thread(void (*run)(void))
{
    if (!thread_function)
        thread_function = run;
    sigset_t all, own;
    pthread_t thread;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &own);
    const bool started = pthread_create(&thread, NULL, enter_thread, NULL) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &own, NULL);
    return started && pthread_detach(thread) == 0;
}

void sqw_lock(void)
{
    (void)pthread_mutex_lock(&lock);
}

void sqw_unlock(void)
{
    (void)pthread_mutex_unlock(&lock);
}

void sqw_wait(sqw_condition condition)
{
    (void)pthread_cond_wait(&conditions[condition], &lock);
}

void sqw_wake(sqw_condition condition, bool all)
{
    (void)(all ? pthread_cond_broadcast : pthread_cond_signal)(&conditions[condition]);
}

/* The conditions still list the parent's waiting threads. */
static void enter_child(void)
{
    for (int i = 0; i < SQW_CONDITIONS; i++)
        (void)pthread_cond_init(&conditions[i], NULL);
    fork_function();
    sqw_unlock();
}

void sqw_after_fork(void (*forget)(void))
{
    fork_function = forget;
    (void)pthread_atfork(sqw_lock, sqw_unlock, enter_child);
}

#endif
