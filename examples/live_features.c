/* Features of live audio. Reads 16-bit mono samples from standard input, and prints each frame's
 * time and values as soon as the frame is complete:
 *
 *     arecord -q -f S16_LE -r 16000 -t raw | live_features [PRESET [KEY=VALUE]]
 *
 * The default preset is kaldi. Whisper's needs dynamic_range=none, since a stream cannot know the
 * loudest frame to come. */
#include <stdio.h>
#include <stdlib.h>

#include <seqwave/seqwave.h>

enum { CHUNK_SAMPLES = 160, MAX_VALUES = 1 << 16 };

static void check(sqw_status status)
{
    if (status != SQW_OK) {
        fprintf(stderr, "live_features: %s\n", sqw_last_error());
        exit(EXIT_FAILURE);
    }
}

static void print_frames(const sqw_features_info *info, const float *values, int64_t first,
                         int64_t count)
{
    for (int64_t frame = first; frame < first + count; frame++) {
        printf("%.3f", (double)(frame * info->hop_length) / (double)info->sample_rate);
        for (int64_t band = 0; band < info->bands; band++)
            printf(" %.3f", *values++);
        putchar('\n');
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
    sqw_features_options options = sqw_features_defaults();
    options.preset = argc > 1 ? argv[1] : "kaldi";
    options.overrides = argc > 2 ? argv[2] : NULL;
    sqw_plan *plan;
    sqw_streamer *streamer;
    sqw_features_info info = {.size = sizeof info};
    check(sqw_features_create(&options, &plan));
    check(sqw_features_describe(plan, &info));
    check(sqw_streamer_create(plan, &streamer));

    /* From here on, nothing is allocated. */
    static int16_t samples[CHUNK_SAMPLES];
    static float values[MAX_VALUES];
    const sqw_tensor room = sqw_matrix(values, SQW_FLOAT32, MAX_VALUES / info.bands, info.bands);
    int64_t total = 0, frames;
    for (size_t count; (count = fread(samples, sizeof *samples, CHUNK_SAMPLES, stdin));) {
        const sqw_tensor chunk = sqw_vector(samples, SQW_INT16, (int64_t)count);
        check(sqw_streamer_push(streamer, &chunk, &room, &frames));
        print_frames(&info, values, total, frames);
        total += frames;
    }
    check(sqw_streamer_flush(streamer, SQW_AUTO, &room, &frames));
    print_frames(&info, values, total, frames);
    fprintf(stderr, "%lld frames\n", (long long)total + frames);

    sqw_streamer_destroy(streamer);
    sqw_plan_destroy(plan);
    return ferror(stdin) ? EXIT_FAILURE : EXIT_SUCCESS;
}
