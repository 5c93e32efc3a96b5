/* Audio -> log-mel -> mirror padding -> convolution, over clips of different lengths as one ragged
 * batch:
 *
 *     demo [-o PICTURE.png] FILE...
 *
 * Reading audio and drawing are borrowed from the seqwave command; the rest is the public API. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <seqwave/seqwave.h>

#include "audio/audio.h"
#include "picture/picture.h"

enum { RATE = 16000, HOP = 160, MELS = 80, TAPS = 3, CLIPS_LISTED = 8, TIMED_RUNS = 3 };

static void check(bool ok)
{
    if (!ok) {
        fprintf(stderr, "demo: %s\n", failure());
        exit(EXIT_FAILURE);
    }
}

static void append_clip(const char *path, buffer *samples)
{
    const audio_options reading = {.sample_rate = RATE, .channel = AUDIO_MIX};
    audio *recording = audio_open(path, &reading);
    check(recording || blame(path));
    for (int64_t count = RATE; count == RATE; samples->size += (size_t)count * sizeof(float)) {
        check(buffer_reserve(samples, samples->size + RATE * sizeof(float)));
        check(audio_read(recording, (float *)(samples->data + samples->size), RATE, &count) ||
              blame(path));
    }
    audio_close(recording);
}

static sqw_plan *log_mel(void)
{
    sqw_features_options options = sqw_features_defaults();
    options.preset = "whisper";
    sqw_plan *plan;
    check(succeeded(sqw_features_create(&options, &plan)));
    return plan;
}

/* One mirrored frame at both ends of each clip, for the convolution's outer taps. */
static sqw_plan *padding(void)
{
    sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
    options.rank = 2;
    options.paddings[0][0] = options.paddings[0][1] = TAPS / 2;
    options.repeat = true; /* so that a clip of one frame can be mirrored */
    sqw_plan *plan;
    check(succeeded(sqw_mirror_pad_create(&options, &plan)));
    return plan;
}

/* Filter c finds onsets: how much the bands around c rise from the frame before to the next. */
static sqw_plan *onset_filters(void)
{
    static float weight[TAPS][MELS][MELS];
    for (int band = 0; band < MELS; band++)
        for (int filter = 0; filter < MELS; filter++) {
            weight[2][band][filter] = fmaxf(0, (float)(3 - abs(band - filter))) / 9;
            weight[0][band][filter] = -weight[2][band][filter];
        }
    const sqw_tensor taps = sqw_dense(weight, SQW_FLOAT32, 3, (int64_t[]){TAPS, MELS, MELS});
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.weight = &taps;
    options.padding_start = options.padding_end = 0; /* the input is padded already */
    options.act = "relu";
    sqw_plan *plan;
    check(succeeded(sqw_sequence_conv_create(&options, &plan)));
    return plan;
}

/* Prints the result's shape and the best time of a few runs into it, and destroys the plan. */
static sqw_tensor run_stage(const char *name, sqw_plan *plan, const sqw_tensor *input)
{
    sqw_tensor output;
    check(succeeded(sqw_apply(plan, input, &output)));
    sqw_args args = sqw_args_defaults();
    args.input = input;
    args.output = &output;
    double best = INFINITY;
    for (int run = 0; run < TIMED_RUNS; run++) {
        const double start = seconds_now();
        check(succeeded(sqw_run(plan, &args)));
        best = fmin(best, seconds_now() - start);
    }
    printf("%-14s -> [%" PRId64 ", %" PRId64 "] in %.3f ms\n", name, output.shape[0],
           output.shape[1], 1e3 * best);
    sqw_plan_destroy(plan);
    return output;
}

static void list_clips(char **paths, const sqw_tensor *clips, const sqw_tensor *frames)
{
    printf("\n%9s %7s  clip\n", "samples", "frames");
    for (int64_t i = 0; i < clips->sequences && i < CLIPS_LISTED; i++)
        printf("%9" PRId64 " %7" PRId64 "  %s\n", clips->offsets[i + 1] - clips->offsets[i],
               frames->offsets[i + 1] - frames->offsets[i], paths[i]);
    if (clips->sequences > CLIPS_LISTED)
        printf("%19s(and %" PRId64 " more)\n", "", clips->sequences - CLIPS_LISTED);
}

static void draw(const sqw_tensor *mel, const sqw_tensor *onsets, const char *path)
{
    picture_axes axes[2] = {{.seconds_per_frame = (double)HOP / RATE,
                             .units_per_band = 1,
                             .band_label = "mel band",
                             .value_label = "log-mel",
                             .sequences = mel->sequences,
                             .offsets = mel->offsets}};
    axes[1] = axes[0];
    axes[1].band_label = "filter";
    axes[1].value_label = "convolution (onsets)";
    heatmap maps[2] = {{0}, {0}};
    check(heatmap_add(&maps[0], mel) && heatmap_add(&maps[1], onsets) &&
          picture_save(maps, axes, 2, path));
    heatmap_free(&maps[0]);
    heatmap_free(&maps[1]);
    printf("\nThe picture is %s\n", path);
}

int main(int argc, char **argv)
{
    const char *picture = argc > 2 && strcmp(argv[1], "-o") == 0 ? argv[2] : NULL;
    char **paths = argv + (picture ? 3 : 1);
    const int64_t count = argv + argc - paths;
    if (count < 1 || paths[0][0] == '-') {
        fputs("Usage: demo [-o PICTURE.png] FILE...\n", stderr);
        return EXIT_USAGE;
    }

    /* The clips lie end to end, and the offsets say where each starts. */
    buffer samples = {0};
    int64_t *offsets = zeroed((size_t)(count + 1) * sizeof *offsets);
    for (int64_t i = 0; i < count; i++) {
        append_clip(paths[i], &samples);
        offsets[i + 1] = (int64_t)(samples.size / sizeof(float));
    }
    const sqw_tensor clips =
        sqw_ragged(sqw_vector(samples.data, SQW_FLOAT32, offsets[count]), count, offsets);

    const char *isa;
    check(succeeded(sqw_get_isa(&isa)));
    printf("seqwave %s, tier %s, threads: %d\n\n", sqw_version(), isa, sqw_get_num_threads());
    printf("%-14s -> [%" PRId64 "], %" PRId64 " clips, %.1f s at 16 kHz\n", "audio", offsets[count],
           count, (double)offsets[count] / RATE);
    sqw_tensor mel = run_stage("log-mel", log_mel(), &clips);
    sqw_tensor padded = run_stage("mirror_pad", padding(), &mel);
    sqw_tensor onsets = run_stage("sequence_conv", onset_filters(), &padded);
    list_clips(paths, &clips, &mel);
    if (picture)
        draw(&mel, &onsets, picture);

    sqw_tensor_free(&onsets);
    sqw_tensor_free(&padded);
    sqw_tensor_free(&mel);
    buffer_free(&samples);
    free(offsets);
    return EXIT_SUCCESS;
}
