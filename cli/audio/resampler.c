#include "audio/resampler.h"

#include <pthread.h>
#include <soxr.h>
#include <stdlib.h>

#include "base/memory.h"
#include "seqwave/resample.h"
#include "seqwave/streamer.h"

enum { BLOCK_SAMPLES = 16384, KEPT_PLANS = 8 };

struct resampler {
    sample_feed *feed;
    void *user;

    soxr_t soxr;
    bool failed; /* the feed, when libsoxr called it */

    sqw_plan *own_plan; /* NULL if the plan is a kept one */
    sqw_streamer *streamer;
    bool flushed;
    buffer ready;
    int64_t ready_count, taken;

    float block[BLOCK_SAMPLES];
};

/* Guards the kept plans, and the global tables that soxr_create writes. */
static pthread_mutex_t creation_lock = PTHREAD_MUTEX_INITIALIZER;

/* Making a filter takes longer than running it on a short clip, and a corpus has few rates. */
static struct kept_plan {
    sqw_resample_options options;
    sqw_plan *plan;
} kept[KEPT_PLANS];

static const sqw_plan *find_plan(resampler *self, const sqw_resample_options *options)
{
    for (struct kept_plan *each = kept; each < kept + KEPT_PLANS; each++) {
        if (!each->plan) {
            each->options = *options;
            return succeeded(sqw_resample_create(options, &each->plan)) ? each->plan : NULL;
        }
        if (each->options.orig_rate == options->orig_rate &&
            each->options.new_rate == options->new_rate &&
            strcmp(each->options.method, options->method) == 0)
            return each->plan;
    }
    return succeeded(sqw_resample_create(options, &self->own_plan)) ? self->own_plan : NULL;
}

/* A count of 0 means the end, and a NULL buffer a failure. */
static size_t feed_soxr(void *user, soxr_in_t *data, size_t wanted)
{
    resampler *self = user;
    int64_t count = 0;
    self->failed = !self->feed(self->user, self->block, (int64_t)wanted, &count);
    *data = self->failed ? NULL : self->block;
    return self->failed ? 0 : (size_t)count;
}

static bool open_soxr(resampler *self, int64_t from, int64_t to)
{
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    soxr_error_t error;
    pthread_mutex_lock(&creation_lock);
    self->soxr = soxr_create((double)from, (double)to, 1, &error, NULL, &quality, NULL);
    pthread_mutex_unlock(&creation_lock);
    if (!error)
        error = soxr_set_input_fn(self->soxr, feed_soxr, self, BLOCK_SAMPLES);
    return !error || fail("%s", error);
}

static bool open_streamer(resampler *self, const char *method, int64_t from, int64_t to)
{
    sqw_resample_options options = sqw_resample_defaults();
    options.orig_rate = from;
    options.new_rate = to;
    options.method = method;
    pthread_mutex_lock(&creation_lock);
    const sqw_plan *plan = find_plan(self, &options);
    pthread_mutex_unlock(&creation_lock);
    return plan && succeeded(sqw_streamer_create(plan, &self->streamer));
}

resampler *resampler_open(const char *method, int64_t from, int64_t to, sample_feed *feed,
                          void *user)
{
    resampler *self = zeroed(sizeof *self);
    self->feed = feed;
    self->user = user;
    if (method ? open_streamer(self, method, from, to) : open_soxr(self, from, to))
        return self;
    blame("it cannot be resampled");
    resampler_close(self);
    return NULL;
}

static bool refill(resampler *self)
{
    int64_t count;
    if (!self->feed(self->user, self->block, BLOCK_SAMPLES, &count))
        return false;
    self->flushed = count == 0;
    self->taken = self->ready_count = 0;
    const sqw_tensor chunk = sqw_vector(self->block, SQW_FLOAT32, count);
    sqw_tensor result;
    if (!succeeded(count ? sqw_streamer_push_shape(self->streamer, &chunk, &result)
                         : sqw_streamer_flush_shape(self->streamer, SQW_AUTO, &result)) ||
        !buffer_reserve(&self->ready, sqw_tensor_bytes(&result)))
        return false;
    result.data = self->ready.data;
    return succeeded(
        count ? sqw_streamer_push(self->streamer, &chunk, &result, &self->ready_count)
              : sqw_streamer_flush(self->streamer, SQW_AUTO, &result, &self->ready_count));
}

bool resampler_read(resampler *self, float *samples, int64_t capacity, int64_t *count)
{
    if (self->soxr) {
        *count = (int64_t)soxr_output(self->soxr, samples, (size_t)capacity);
        const soxr_error_t error = soxr_error(self->soxr);
        return !self->failed && (!error || fail("it cannot be resampled: %s", error));
    }
    while (self->taken == self->ready_count && !self->flushed)
        if (!refill(self))
            return false;
    const int64_t left = self->ready_count - self->taken;
    *count = left < capacity ? left : capacity;
    memcpy(samples, (const float *)self->ready.data + self->taken, (size_t)*count * sizeof(float));
    self->taken += *count;
    return true;
}

void resampler_close(resampler *self)
{
    if (!self)
        return;
    soxr_delete(self->soxr);
    sqw_streamer_destroy(self->streamer);
    sqw_plan_destroy(self->own_plan);
    buffer_free(&self->ready);
    free(self);
}
