/* Both ends of a speech model, on clips of different lengths as one ragged batch. On the way in:
 * audio -> log-mel -> mirror padding -> convolution. On the way out: log-mel -> vocoder -> audio.
 *
 *     demo [-o PICTURE.png] [-w SOUND.wav] FILE...
 *
 * Files and drawing are borrowed from the seqwave command; the rest is the public API. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <seqwave/seqwave.h>

#include "audio/audio.h"
#include "formats/arrays.h"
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

/* Each band sounds the harmonic of the frame rate that is nearest to its centre, for two hops. */
static sqw_plan *oscillators(void)
{
    static float weight[2 * HOP][MELS];
    for (int band = 0; band < MELS; band++) {
        const double mel = 45.245 * (band + 1) / (MELS + 1); /* on Slaney's scale, up to 8 kHz */
        const double hertz = mel < 15 ? mel * 200 / 3 : 1000 * pow(6.4, (mel - 15) / 27);
        const double harmonic = fmax(1, round(hertz * HOP / RATE));
        for (int tap = 0; tap < 2 * HOP; tap++) {
            const double angle = M_PI * tap / HOP, phase = harmonic * harmonic;
            weight[tap][band] =
                (float)(1e-4 * (1 - cos(angle)) * cos(2 * harmonic * angle + phase));
        }
    }
    const sqw_tensor taps = sqw_dense(weight, SQW_FLOAT32, 3, (int64_t[]){2L * HOP, MELS, 1});
    sqw_sequence_conv_transpose_options options = sqw_sequence_conv_transpose_defaults();
    options.weight = &taps;
    options.stride = HOP;
    options.padding = HOP / 2;
    sqw_plan *plan;
    check(succeeded(sqw_sequence_conv_transpose_create(&options, &plan)));
    return plan;
}

/* A chain that speaks like a robot, and needs no training. Whisper's features are a quarter of the
 * power's logarithm to base 10, so its first two steps give amplitudes. */
static sqw_plan *vocoder(void)
{
    sqw_activation_options options = sqw_activation_defaults();
    options.act = "exp";
    sqw_plan *copy, *steps[] = {NULL, NULL, oscillators()}, *chain;
    check(succeeded(sqw_chain_create(NULL, 0, &copy)) &&
          succeeded(sqw_sum_create(&copy, 1, 2 * M_LN10, &steps[0])) &&
          succeeded(sqw_activation_create(&options, &steps[1])) &&
          succeeded(sqw_chain_create(steps, COUNT_OF(steps), &chain)));
    sqw_plan_destroy(copy);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        sqw_plan_destroy(steps[i]);
    return chain;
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
    const char *picture = NULL, *sound = NULL;
    int option;
    while ((option = getopt(argc, argv, "o:w:")) == 'o' || option == 'w')
        *(option == 'o' ? &picture : &sound) = optarg;
    char **paths = argv + optind;
    const int64_t count = argc - optind;
    if (option != -1 || count < 1) {
        fputs("Usage: demo [-o PICTURE.png] [-w SOUND.wav] FILE...\n", stderr);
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
    puts("Into a model:");
    printf("%-14s -> [%" PRId64 "], %" PRId64 " clips, %.1f s at 16 kHz\n", "audio", offsets[count],
           count, (double)offsets[count] / RATE);
    sqw_tensor mel = run_stage("log-mel", log_mel(), &clips);
    sqw_tensor padded = run_stage("mirror_pad", padding(), &mel);
    sqw_tensor onsets = run_stage("sequence_conv", onset_filters(), &padded);
    puts("\nOut of a model, from the log-mel:");
    sqw_tensor speech = run_stage("vocoder", vocoder(), &mel);
    list_clips(paths, &clips, &mel);
    if (picture)
        draw(&mel, &onsets, picture);
    if (sound) {
        check(array_save_wav(&speech, RATE, sound));
        printf("The vocoder's sound is %s\n", sound);
    }

    sqw_tensor_free(&speech);
    sqw_tensor_free(&onsets);
    sqw_tensor_free(&padded);
    sqw_tensor_free(&mel);
    buffer_free(&samples);
    free(offsets);
    return EXIT_SUCCESS;
}
