#include "audio/audio.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "audio/resampler.h"
#include "base/interrupt.h"
#include "base/report.h"

enum { BLOCK_SAMPLES = 16384 };

struct audio {
    audio_format format;
    int64_t channel;
    const char *method;                /* the library's, or NULL for libsoxr */
    resampler *resampler;              /* NULL if the rate stays */
    double mix_energy, channel_energy; /* of the channels' sum, and of each, in sampled frames */
    decoder codec;
    float interleaved[BLOCK_SAMPLES];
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

static void measure_energy(audio *recording, const float *frames, int64_t count)
{
    enum { STEP = 17 }; /* a sample of the frames is enough; a prime falls in step with few tones */
    const int64_t channels = recording->format.source_channels;
    for (int64_t i = 0; i < count; i += STEP) {
        double sum = 0, squares = 0;
        for (int64_t channel = 0; channel < channels; channel++) {
            const double value = frames[i * channels + channel];
            sum += value;
            squares += value * value;
        }
        recording->mix_energy += sum * sum;
        recording->channel_energy += squares;
    }
}

static bool read_mono(void *user, float *samples, int64_t capacity, int64_t *count)
{
    audio *recording = user;
    const int64_t channels = recording->format.source_channels;
    if (capacity > BLOCK_SAMPLES / channels)
        capacity = BLOCK_SAMPLES / channels;
    float *frames = channels == 1 ? samples : recording->interleaved;
    if (!may_continue() || !decoder_read(&recording->codec, frames, capacity, count))
        return false;
    if (channels > 1 && recording->channel == AUDIO_MIX)
        measure_energy(recording, frames, *count);
    for (int64_t i = 0; channels > 1 && i < *count; i++, frames += channels)
        samples[i] = recording->channel == AUDIO_MIX
                         ? pairwise_sum(frames, channels) / (float)channels
                         : frames[recording->channel];
    return true;
}

static bool start_resampler(audio *recording)
{
    const int64_t from = recording->format.source_rate, to = recording->format.sample_rate;
    if (from == to)
        return true;
    if (from > to * AUDIO_MAX_RATE_RATIO || to > from * AUDIO_MAX_RATE_RATIO)
        return fail("its rate of %" PRId64 " Hz is not within a factor of %d of %" PRId64 " Hz",
                    from, AUDIO_MAX_RATE_RATIO, to);
    resampler_close(recording->resampler);
    recording->resampler = resampler_open(recording->method, from, to, read_mono, recording);
    return recording->resampler;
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
    recording->method = options->resampler;
    recording->mix_energy = recording->channel_energy = 0;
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
    resampler_close(recording->resampler);
    decoder_close(&recording->codec);
    free(recording);
}

bool audio_rewind(audio *recording)
{
    return decoder_rewind(&recording->codec) && start_resampler(recording);
}

bool audio_read(audio *recording, float *samples, int64_t capacity, int64_t *count)
{
    int64_t piece = 1;
    for (*count = 0; piece && *count < capacity; *count += piece)
        if (!(recording->resampler
                  ? resampler_read(recording->resampler, samples + *count, capacity - *count,
                                   &piece)
                  : read_mono(recording, samples + *count, capacity - *count, &piece)))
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

const char *audio_warning(const audio *recording, char room[AUDIO_WARNING_BYTES])
{
    /* Unrelated channels have as much energy in their sum as apart. These lose 20 dB. */
    const bool cancels = recording->mix_energy < 0.01 * recording->channel_energy;
    const char *decoding = decoder_warning(&recording->codec);
    snprintf(room, AUDIO_WARNING_BYTES, "%s%s%s", decoding, *decoding && cancels ? "; " : "",
             cancels ? "its channels cancel each other in the mix, so take one with --channel"
                     : "");
    return *room ? room : NULL;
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
