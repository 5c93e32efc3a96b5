/* A short recording is one run of the plan. A long one goes through a streamer, and is decoded once
 * for each pass that the plan's whole-clip options need. Both ways give the same bits. */
#include "corpus/extract.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/output.h"
#include "formats/npy.h"
#include "seqwave/streamer.h"

enum { CHUNK_SAMPLES = 1 << 20, CHUNK_RESULT_BYTES = 4 << 20 };

typedef struct job {
    extractor *worker;
    audio *recording;
    int64_t held; /* samples in worker->samples */
    int64_t samples_read;
    sqw_tensor shape; /* of the whole result */
    int64_t frames_written;
    output file;
    heatmap *map; /* or NULL */
} job;

static sqw_tensor transposed(sqw_tensor matrix)
{
    sqw_tensor result = matrix;
    for (int axis = 0; axis < 2; axis++) {
        result.shape[axis] = matrix.shape[1 - axis];
        result.strides[axis] = matrix.strides[1 - axis];
    }
    return result;
}

static bool read_chunk(job *work)
{
    const bool ok = audio_read(work->recording, (float *)work->worker->samples.data, CHUNK_SAMPLES,
                               &work->held);
    work->samples_read += work->held;
    return ok;
}

static sqw_tensor samples_at(const job *work, int64_t first, int64_t count)
{
    return sqw_vector((float *)work->worker->samples.data + first, SQW_FLOAT32, count);
}

/* Takes the samples read so far for the whole recording. */
static bool find_shape(job *work)
{
    const sqw_tensor clip = sqw_vector(NULL, SQW_FLOAT32, work->samples_read);
    return succeeded(sqw_output_shape(work->worker->how->plan, &clip, &work->shape));
}

/* Gives memory to a block of [frames, bands], laid out in the order of the file. */
static bool place_block(job *work, sqw_tensor *block)
{
    if (!buffer_reserve(&work->worker->rows, sqw_tensor_bytes(block)))
        return false;
    const bool time_major = work->worker->how->time_major;
    const sqw_tensor stored = time_major ? *block : transposed(*block);
    *block = sqw_dense(work->worker->rows.data, stored.dtype, stored.rank, stored.shape);
    if (!time_major)
        *block = transposed(*block);
    return true;
}

static bool write_block(job *work, const sqw_tensor *block)
{
    const int64_t frames = block->shape[0], bands = block->shape[1];
    if (work->map && !heatmap_add(work->map, block))
        return false;
    if (frames == 0)
        return true;
    char header[NPY_MAX_HEADER_WRITTEN];
    const int64_t start = (int64_t)npy_header(block, header);
    const int64_t bytes = (int64_t)sqw_tensor_bytes(block), cell = bytes / (frames * bands);
    const int64_t first = work->frames_written;
    work->frames_written += frames;
    if (work->worker->how->time_major || frames == work->shape.shape[1])
        return output_write(&work->file, block->data, (size_t)bytes, start + first * bands * cell);
    for (int64_t band = 0; band < bands; band++)
        if (!output_write(&work->file, (char *)block->data + band * frames * cell,
                          (size_t)(frames * cell),
                          start + (band * work->shape.shape[1] + first) * cell))
            return false;
    return true;
}

static bool run_at_once(job *work)
{
    const recipe *how = work->worker->how;
    sqw_tensor block = how->time_major ? work->shape : transposed(work->shape);
    if (!place_block(work, &block))
        return false;
    const sqw_tensor clip = samples_at(work, 0, work->held);
    const sqw_tensor result = how->time_major ? block : transposed(block);
    sqw_args args = sqw_args_defaults();
    args.input = &clip;
    args.output = &result;
    args.threads = work->worker->alone ? 0 : 1;
    return succeeded(sqw_run(how->plan, &args)) && write_block(work, &block);
}

static bool push_chunk(job *work, sqw_streamer *streamer)
{
    for (int64_t done = 0, step = work->held, rows; done < work->held;) {
        const sqw_tensor piece =
            samples_at(work, done, step < work->held - done ? step : work->held - done);
        sqw_tensor block;
        if (!may_continue() || !succeeded(sqw_streamer_push_shape(streamer, &piece, &block)))
            return false;
        if (sqw_tensor_bytes(&block) > CHUNK_RESULT_BYTES && block.shape[0] > 1 && step > 1) {
            step /= 2;
            continue;
        }
        if (!place_block(work, &block) ||
            !succeeded(sqw_streamer_push(streamer, &piece, &block, &rows)) ||
            !write_block(work, &block))
            return false;
        done += piece.shape[0];
    }
    return true;
}

static bool flush(job *work, sqw_streamer *streamer)
{
    sqw_tensor block;
    int64_t rows;
    return succeeded(sqw_streamer_flush_shape(streamer, SQW_AUTO, &block)) &&
           place_block(work, &block) &&
           succeeded(sqw_streamer_flush(streamer, SQW_AUTO, &block, &rows)) &&
           write_block(work, &block);
}

/* The first pass finds its first chunk read. Without a streamer, a pass only counts. */
static bool run_pass(job *work, sqw_streamer *streamer, int pass, int passes)
{
    const int64_t counted = work->samples_read;
    if (pass > 0) {
        work->samples_read = 0;
        if (!audio_rewind(work->recording) || !read_chunk(work))
            return false;
    }
    while (work->held) {
        if (work->worker->alone)
            progress_show((pass + audio_progress(work->recording)) / passes, "");
        if ((streamer && !push_chunk(work, streamer)) || !read_chunk(work))
            return false;
    }
    if (pass > 0 && work->samples_read != counted)
        return fail("it changed while it was being read");
    return find_shape(work) && (!streamer || flush(work, streamer));
}

static bool run_streamed(job *work)
{
    const recipe *how = work->worker->how;
    sqw_streamer *streamer;
    int passes;
    if (!succeeded(sqw_streamer_create_multipass(how->plan, &streamer, &passes)))
        return false;
    /* Where a band starts in the file depends on the length, which no header is trusted with. */
    const bool count_first = !how->time_major && passes == 1;
    passes += count_first;
    bool ok = true;
    for (int pass = 0; ok && pass < passes; pass++)
        ok = run_pass(work, count_first && pass == 0 ? NULL : streamer, pass, passes);
    sqw_streamer_destroy(streamer);
    return ok;
}

static bool write_array(job *work, const char *path)
{
    if (!buffer_reserve(&work->worker->samples, CHUNK_SAMPLES * sizeof(float)) || !read_chunk(work))
        return false;
    const bool is_short = work->held < CHUNK_SAMPLES;
    if ((is_short && !find_shape(work)) || !output_open(&work->file, path))
        return false;
    const bool fits = is_short && sqw_tensor_bytes(&work->shape) <= CHUNK_RESULT_BYTES;
    char header[NPY_MAX_HEADER_WRITTEN];
    const bool whole = (fits ? run_at_once(work) : run_streamed(work)) &&
                       output_write(&work->file, header, npy_header(&work->shape, header), 0);
    return output_close(&work->file, whole);
}

static bool draw(const recipe *how, const heatmap *map, int64_t sample_rate, const char *path)
{
    const picture_axes axes = {
        .seconds_per_frame = (double)how->hop_length / (double)sample_rate,
        .units_per_band = how->n_fft ? (double)sample_rate / (double)how->n_fft : 1,
        .band_label = how->n_fft ? "frequency (Hz)" : "mel band",
        .value_label = how->decibels > 0 ? "dB" : "log value",
        .decibels = how->decibels,
    };
    return picture_save(map, &axes, 1, path);
}

bool extract(extractor *worker, const char *input, const char *output_path,
             const char *picture_path, extracted *result)
{
    const recipe *how = worker->how;
    heatmap map = {0};
    job work = {.worker = worker, .map = picture_path ? &map : NULL};
    work.recording = audio_open(input, &how->audio);
    if (!work.recording)
        return false;
    result->format = audio_describe(work.recording);
    if (worker->alone)
        audio_announce(input_name(input), &result->format, &how->audio, "");
    const bool ok = write_array(&work, output_path) &&
                    (!picture_path || draw(how, &map, result->format.sample_rate, picture_path));
    result->samples = work.samples_read;
    result->frames = work.frames_written;
    audio_close(work.recording);
    heatmap_free(&map);
    return ok;
}

void extractor_free(extractor *worker)
{
    buffer_free(&worker->samples);
    buffer_free(&worker->rows);
}

int extract_alone(const recipe *how, const char *input, const char *output_path,
                  const char *picture_path)
{
    extractor worker = {.how = how, .alone = true};
    extracted result;
    const bool ok = extract(&worker, input, output_path, picture_path, &result);
    extractor_free(&worker);
    progress_hide();
    if (!ok)
        complain("%s: %s", input_name(input), failure());
    else if (result.frames == 0)
        notice("%s: too short for one frame, so the result is empty", input_name(input));
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
