#include "audio/audio.h"

#include <inttypes.h>
#include <pthread.h>
#include <soxr.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/report.h"

enum { BLOCK_SAMPLES = 16384 };

struct audio {
    audio_format format;
    int64_t channel;
    soxr_t resampler; /* NULL if the rate stays */
    bool failed;      /* set by feed_resampler */
    decoder codec;
    float interleaved[BLOCK_SAMPLES];
    float mono[BLOCK_SAMPLES];
};

/* Adds in the same order as NumPy, so that the mix equals numpy.mean bit for bit. */
static float pairwise_sum(const float *values, int64_t count)
{
    if (count > 128) {
        const int64_t half = count / 16 * 8;
        return pairwise_sum(values, half) + pairwise_sum(values + half, count - half);
    }
    const int64_t blocked = count / 8 * 8;
    float sum = 0;
    if (blocked) {
        float lane[8] = {0};
        for (int64_t i = 0; i < blocked; i++)
            lane[i % 8] += values[i];
        sum = ((lane[0] + lane[1]) + (lane[2] + lane[3])) +
              ((lane[4] + lane[5]) + (lane[6] + lane[7]));
    }
    for (int64_t i = blocked; i < count; i++)
        sum += values[i];
    return sum;
}

static bool read_mono(audio *recording, float *samples, int64_t capacity, int64_t *count)
{
    const int64_t channels = recording->format.source_channels;
    if (capacity > BLOCK_SAMPLES / channels)
        capacity = BLOCK_SAMPLES / channels;
    float *frames = channels == 1 ? samples : recording->interleaved;
    if (!may_continue() || !decoder_read(&recording->codec, frames, capacity, count))
        return false;
    for (int64_t i = 0; channels > 1 && i < *count; i++, frames += channels)
        samples[i] = recording->channel == AUDIO_MIX
                         ? pairwise_sum(frames, channels) / (float)channels
                         : frames[recording->channel];
    return true;
}

/* libsoxr's input callback. A count of 0 means the end, and a NULL buffer a failure. */
static size_t feed_resampler(void *user, soxr_in_t *data, size_t wanted)
{
    audio *recording = user;
    int64_t count = 0;
    recording->failed = !read_mono(recording, recording->mono, (int64_t)wanted, &count);
    *data = recording->failed ? NULL : recording->mono;
    return recording->failed ? 0 : (size_t)count;
}

static bool start_resampler(audio *recording)
{
    /* soxr_create writes to global tables, so only one thread may call it at a time. */
    static pthread_mutex_t create_lock = PTHREAD_MUTEX_INITIALIZER;
    const int64_t from = recording->format.source_rate, to = recording->format.sample_rate;
    if (from == to)
        return true;
    if (from > to * AUDIO_MAX_RATE_RATIO || to > from * AUDIO_MAX_RATE_RATIO)
        return fail("its rate of %" PRId64 " Hz is not within a factor of %d of %" PRId64 " Hz",
                    from, AUDIO_MAX_RATE_RATIO, to);

    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    soxr_error_t error;
    soxr_delete(recording->resampler);
    pthread_mutex_lock(&create_lock);
    recording->resampler = soxr_create((double)from, (double)to, 1, &error, NULL, &quality, NULL);
    pthread_mutex_unlock(&create_lock);
    if (!error)
        error = soxr_set_input_fn(recording->resampler, feed_resampler, recording, BLOCK_SAMPLES);
    return !error || fail("it cannot be resampled: %s", error);
}

static bool prepare(audio *recording, const audio_options *options)
{
    const SF_INFO *info = &recording->codec.info;
    recording->format = (audio_format){
        .source_rate = info->samplerate,
        .source_channels = info->channels,
        .sample_rate = options->sample_rate ? options->sample_rate : info->samplerate,
    };
    recording->channel = options->channel;
    recording->resampler = NULL;
    recording->failed = false;
    if (info->channels > AUDIO_MAX_CHANNELS) /* in case libsndfile raises its own limit */
        return fail("it has %d channels; the limit is %d", info->channels, AUDIO_MAX_CHANNELS);
    if (options->channel >= info->channels)
        return fail("--channel is %" PRId64 ", but its channels are 0 to %d", options->channel,
                    info->channels - 1);
    return start_resampler(recording);
}

audio *audio_open(const char *path, const audio_options *options)
{
    audio *recording = malloc(sizeof *recording);
    if (!recording) {
        record_failure("out of memory");
        return NULL;
    }
    if (!decoder_open(&recording->codec, path, &options->raw))
        free(recording);
    else if (!prepare(recording, options))
        audio_close(recording);
    else
        return recording;
    return NULL;
}

void audio_close(audio *recording)
{
    soxr_delete(recording->resampler);
    decoder_close(&recording->codec);
    free(recording);
}

bool audio_rewind(audio *recording)
{
    return decoder_rewind(&recording->codec) && start_resampler(recording);
}

static bool read_resampled(audio *recording, float *samples, int64_t capacity, int64_t *count)
{
    *count = (int64_t)soxr_output(recording->resampler, samples, (size_t)capacity);
    const soxr_error_t error = soxr_error(recording->resampler);
    return !recording->failed && (!error || fail("it cannot be resampled: %s", error));
}

bool audio_read(audio *recording, float *samples, int64_t capacity, int64_t *count)
{
    int64_t piece = 1;
    for (*count = 0; piece && *count < capacity; *count += piece)
        if (!(recording->resampler ? read_resampled : read_mono)(recording, samples + *count,
                                                                 capacity - *count, &piece))
            return false;
    return true;
}

audio_format audio_describe(const audio *recording)
{
    return recording->format;
}

double audio_progress(const audio *recording)
{
    return decoder_progress(&recording->codec);
}

void audio_report_conversion(const char *name, const audio_format *found,
                             const audio_options *options, const char *suffix)
{
    if (found->source_channels > 1 && options->channel == AUDIO_MIX)
        print_notice("%s: %" PRId64 " channels mixed down to mono%s", name, found->source_channels,
                     suffix);
    if (found->source_rate != found->sample_rate)
        print_notice("%s: resampled from %" PRId64 " Hz to %" PRId64 " Hz%s", name,
                     found->source_rate, found->sample_rate, suffix);
}
