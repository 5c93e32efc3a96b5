#include "audio/ffmpeg/libav.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "audio/ffmpeg.h"

#ifdef __APPLE__
#define LIBRARY(name, version) FFMPEG_FOLDER "/lib" name "." AV_STRINGIFY(version) ".dylib"
#else
#define LIBRARY(name, version) "lib" name ".so." AV_STRINGIFY(version)
#endif

libav av;

static char absence[512];

static void *or_note_failure(void *found)
{
    if (!found)
        snprintf(absence, sizeof absence, "they cannot be loaded (%s)", dlerror());
    return found;
}

static void *open_library(const char *name)
{
    return *absence ? NULL : or_note_failure(dlopen(name, RTLD_LAZY));
}

static void *find(void *library, const char *name)
{
    return *absence ? NULL : or_note_failure(dlsym(library, name));
}

/* Only the major version of the headers has their layout of structs. */
static void load(void)
{
#define FIND(name) *(void **)&av.name = find(library, #name);
    void *library = open_library(LIBRARY("avformat", LIBAVFORMAT_VERSION_MAJOR));
    LIBAVFORMAT_FUNCTIONS(FIND)
    library = open_library(LIBRARY("swresample", LIBSWRESAMPLE_VERSION_MAJOR));
    LIBSWRESAMPLE_FUNCTIONS(FIND)
    if (!*absence)
        av.av_log_set_level(AV_LOG_QUIET);
}

const char *ffmpeg_absence(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return *absence ? absence : NULL;
}

const char *ffmpeg_version(void)
{
    return ffmpeg_absence() ? "none" : av.av_version_info();
}
