#include "corpus/clip.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/output.h"

enum { BLOCK_SAMPLES = 8192 };

/* How far a segment may reach past its recording, as in Kaldi. Lists round their times. */
static const double max_overshoot_seconds = 0.5;

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t store_position(const clip *self, int64_t sample)
{
    return (sample - self->stored_from) * (int64_t)sizeof(float);
}

static bool decode(clip *self, float *samples, int64_t wanted, int64_t *count)
{
    if (self->error)
        return fail("%s", self->error);
    output store = {.path = "a temporary copy (set TMPDIR)", .descriptor = self->store};
    if (!audio_read(self->recording, samples, wanted, count) ||
        (self->has_store && self->decoded >= self->stored_from &&
         !output_write(&store, samples, (size_t)*count * sizeof(float),
                       store_position(self, self->decoded)))) {
        self->error = format("%s", failure());
        return false;
    }
    self->decoded += *count;
    self->has_ended = *count < wanted;
    return true;
}

static bool decode_until(clip *self, int64_t end)
{
    float block[BLOCK_SAMPLES];
    for (int64_t count; self->decoded < end && !self->has_ended;)
        if (!decode(self, block, smaller(BLOCK_SAMPLES, end - self->decoded), &count))
            return false;
    return true;
}

bool clip_select(clip *self, span part)
{
    if (!self->recording && !(self->recording = audio_open(self->path, self->options)))
        return false;
    if (self->has_segments && !self->has_store) {
        self->store = open_scratch();
        self->has_store = self->store >= 0;
        if (!self->has_store)
            return false;
    }
    const int64_t rate = audio_describe(self->recording).sample_rate;
    self->position = self->first = span_sample_at(part.start, rate);
    self->end = part.end ? span_sample_at(part.end, rate) : INT64_MAX;
    if (self->first >= self->decoded)
        self->stored_from = self->first;
    const int64_t longest = span_sample_at(part.end + part.rounding, rate);
    if (!decode_until(self, self->first) || (part.rounding && !decode_until(self, longest)))
        return false;
    if (part.rounding && self->decoded < longest && self->decoded > self->end)
        self->end = self->decoded;
    return true;
}

static bool check_segment(const clip *self)
{
    const double rate = (double)audio_describe(self->recording).sample_rate;
    const double length = (double)self->decoded / rate, end = (double)self->end / rate;
    if (self->first && self->first >= self->decoded)
        return fail("the segment starts at %.3f s, but the recording has %.3f s",
                    (double)self->first / rate, length);
    return self->end == INT64_MAX || end <= length + max_overshoot_seconds ||
           fail("the segment ends at %.3f s, but the recording has %.3f s", end, length);
}

bool clip_read(clip *self, float *samples, int64_t capacity, int64_t *count)
{
    for (*count = 0; *count < capacity && self->position < self->end;) {
        int64_t piece = smaller(capacity - *count, self->end - self->position);
        if (self->position < self->decoded) {
            piece = smaller(piece, self->decoded - self->position);
            if (!read_back(self->store, samples + *count, (size_t)piece * sizeof(float),
                           store_position(self, self->position)))
                return false;
        } else if (self->has_ended) {
            return check_segment(self);
        } else if (!decode(self, samples + *count, piece, &piece)) {
            return false;
        }
        self->position += piece;
        *count += piece;
    }
    return true;
}

bool clip_rewind(clip *self)
{
    self->position = self->first;
    if (self->has_store)
        return true;
    self->decoded = 0;
    self->has_ended = false;
    return audio_rewind(self->recording);
}

void clip_close(clip *self)
{
    if (self->recording)
        audio_close(self->recording);
    if (self->has_store)
        close(self->store);
    free(self->error);
}
