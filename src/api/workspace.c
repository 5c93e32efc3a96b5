#include "api/workspace.h"

#include "base/error.h"

static int64_t in_whole_lines(int64_t bytes)
{
    return sqw_round_up(bytes, SQW_CACHE_LINE);
}

sqw_status sqw_workspace_bytes(sqw_scratch scratch, int threads, size_t *bytes)
{
    const int64_t total =
        sqw_size_sum(in_whole_lines(scratch.shared),
                     sqw_size_product(in_whole_lines(scratch.per_thread), threads));
    if (total > SQW_MAX_SIZE)
        return sqw_fail(SQW_OUT_OF_MEMORY, "the workspace would take over 2^56 bytes");
    *bytes = total ? (size_t)total + SQW_CACHE_LINE - 1 : 0;
    return SQW_OK;
}

sqw_status sqw_attach_workspace(sqw_job *job, sqw_scratch scratch, void *memory, size_t bytes)
{
    size_t least;
    SQW_TRY(sqw_workspace_bytes(scratch, 1, &least));
    if (!least)
        return SQW_OK;
    if (!memory || bytes < least)
        return sqw_invalid("the workspace has %zu bytes, but this run needs at least %zu",
                           memory ? bytes : 0, least);
    job->shared = (char *)memory + (-(uintptr_t)memory & (SQW_CACHE_LINE - 1));
    job->per_thread = job->shared + in_whole_lines(scratch.shared);
    job->thread_stride = in_whole_lines(scratch.per_thread);
    if (job->thread_stride) {
        const size_t more_threads = (bytes - least) / (size_t)job->thread_stride;
        if (more_threads < (size_t)job->threads)
            job->threads = (int)more_threads + 1;
    }
    return SQW_OK;
}
