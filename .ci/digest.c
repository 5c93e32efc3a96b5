/* Prints a hash of every operator's results and gradients on fixed input, a line for each case.
 * CI compares the lines between compilers, processors and systems, which no single process can.
 * The tier's name goes to standard error. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <seqwave/seqwave.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof(array)[0]))

static const int64_t clips[] = {0, 9000, 9000, 9301, 12000};
static const int64_t sequences[] = {0, 37, 37, 38, 90};
enum { BATCH = 4 };

static void check(sqw_status status)
{
    if (status) {
        (void)fprintf(stderr, "%s\n", sqw_last_error());
        exit(1);
    }
}

/* A tensor like this contiguous one, full of noise whose bits are the same on every machine. */
static sqw_tensor noise(sqw_tensor tensor)
{
    static uint64_t state;
    const size_t bytes = sqw_tensor_bytes(&tensor);
    const bool wide = tensor.dtype == SQW_FLOAT64 || tensor.dtype == SQW_COMPLEX128;
    tensor.data = malloc(bytes);
    if (!tensor.data)
        abort();
    for (size_t i = 0; i < bytes / (wide ? sizeof(double) : sizeof(float)); i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const double value = (double)(int64_t)state * 0x1p-63;
        if (wide)
            ((double *)tensor.data)[i] = value;
        else
            ((float *)tensor.data)[i] = (float)value;
    }
    return tensor;
}

static sqw_tensor noisy_clips(sqw_dtype dtype)
{
    return noise(sqw_ragged(sqw_vector(NULL, dtype, clips[BATCH]), BATCH, clips));
}

static sqw_tensor noisy_rows(sqw_dtype dtype, int64_t columns)
{
    return noise(sqw_ragged(sqw_matrix(NULL, dtype, sequences[BATCH], columns), BATCH, sequences));
}

/* FNV-1a. */
static void print_hash(const sqw_tensor *tensor)
{
    uint64_t hash = 0xcbf29ce484222325U;
    const size_t bytes = sqw_tensor_bytes(tensor);
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)tensor->data)[i]) * 0x100000001b3U;
    printf(" %016" PRIx64, hash);
}

/* Ends a case's line with the hashes of its result and of the input's gradient, and frees both
 * arguments. */
static void digest(sqw_plan *plan, sqw_tensor input)
{
    sqw_tensor output;
    check(sqw_apply(plan, &input, &output));
    const sqw_tensor grad_output = noise(output), grad_input = noise(input);
    sqw_args args = sqw_args_defaults();
    args.input = &input;
    args.grad_output = &grad_output;
    args.grad_input = &grad_input;
    check(sqw_backward(plan, &args));

    printf(" %s", sqw_dtype_name(input.dtype));
    print_hash(&output);
    print_hash(&grad_input);
    printf("\n");
    free(grad_input.data);
    free(grad_output.data);
    free(input.data);
    sqw_tensor_free(&output);
    sqw_plan_destroy(plan);
}

static void mirror_pad(sqw_dtype dtype)
{
    sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
    options.rank = 2;
    options.repeat = true;
    options.paddings[0][0] = options.paddings[1][1] = 23;
    sqw_plan *plan;
    check(sqw_mirror_pad_create(&options, &plan));
    printf("mirror_pad");
    digest(plan, noisy_rows(dtype, 19));
}

static void transforms(sqw_dtype real, sqw_dtype complex, int n_fft)
{
    sqw_plan *plan;
    sqw_stft_options forward = sqw_stft_defaults();
    forward.n_fft = n_fft;
    forward.window = "hamming";
    forward.normalized = true;
    for (int two_sided = 0; two_sided < 2; two_sided++) {
        forward.dtype = two_sided ? complex : real;
        check(sqw_stft_create(&forward, &plan));
        printf("stft %d", n_fft);
        digest(plan, noisy_clips(forward.dtype));
    }

    sqw_istft_options inverse = sqw_istft_defaults();
    inverse.n_fft = n_fft;
    inverse.window = "hann";
    inverse.dtype = complex;
    check(sqw_istft_create(&inverse, &plan));
    printf("istft %d", n_fft);
    digest(plan, noisy_rows(complex, n_fft / 2 + 1));
}

static void features(sqw_dtype dtype, const char *preset, const char *overrides)
{
    char lines[128];
    (void)snprintf(lines, sizeof lines, "%s\ndtype=%s", overrides, sqw_dtype_name(dtype));
    sqw_features_options options = sqw_features_defaults();
    options.preset = preset;
    options.overrides = lines;
    sqw_plan *plan;
    check(sqw_features_create(&options, &plan));
    printf("features %s", preset);
    digest(plan, noisy_clips(dtype));
}

static void sequence_conv(sqw_dtype dtype, int channels, int filters, int groups, const char *act)
{
    const int64_t shape[] = {3, channels / groups, filters};
    const sqw_tensor weight = noise(sqw_dense(NULL, dtype, 3, shape));
    const sqw_tensor bias = noise(sqw_vector(NULL, dtype, filters));
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.weight = &weight;
    options.bias = &bias;
    options.groups = groups;
    options.act = act;
    sqw_plan *plan;
    check(sqw_sequence_conv_create(&options, &plan));
    free(weight.data);
    free(bias.data);
    printf("sequence_conv %d to %d in %d %s", channels, filters, groups, act ? act : "linear");
    digest(plan, noisy_rows(dtype, channels));
}

static void conv_transpose(sqw_dtype dtype, int taps, const char *algorithm)
{
    const int64_t shape[] = {taps, 64, 37};
    const sqw_tensor weight = noise(sqw_dense(NULL, dtype, 3, shape));
    sqw_sequence_conv_transpose_options options = sqw_sequence_conv_transpose_defaults();
    options.weight = &weight;
    options.stride = 4;
    options.padding = 2;
    options.algorithm = algorithm;
    sqw_plan *plan;
    check(sqw_sequence_conv_transpose_create(&options, &plan));
    free(weight.data);
    printf("sequence_conv_transpose %d %s", taps, algorithm);
    digest(plan, noisy_rows(dtype, 64));
}

static void sequence_norm(sqw_dtype dtype, const char *kind)
{
    sqw_sequence_norm_options options = sqw_sequence_norm_defaults();
    options.kind = kind;
    sqw_plan *plan;
    check(sqw_sequence_norm_create(&options, &plan));
    printf("sequence_norm %s", kind);
    digest(plan, noisy_rows(dtype, 37));
}

static void sequence_pool(sqw_dtype dtype, const char *pool_type)
{
    sqw_sequence_pool_options options = sqw_sequence_pool_defaults();
    options.pool_type = pool_type;
    sqw_plan *plan;
    check(sqw_sequence_pool_create(&options, &plan));
    printf("sequence_pool %s", pool_type);
    digest(plan, noisy_rows(dtype, 21));
}

static void resample(sqw_dtype dtype, const char *method, int orig_rate)
{
    sqw_resample_options options = sqw_resample_defaults();
    options.dtype = dtype;
    options.orig_rate = orig_rate;
    options.new_rate = 16000;
    options.method = method;
    sqw_plan *plan;
    check(sqw_resample_create(&options, &plan));
    printf("resample %s %d", method, orig_rate);
    digest(plan, noisy_clips(dtype));
}

static void all_operators(sqw_dtype real, sqw_dtype complex)
{
    static const int sizes[] = {6, 105, 251, 400, 512, 2048};
    static const char *const presets[] = {"whisper", "kaldi", "nemo", "librosa", "torchaudio"};
    static const char *const pools[] = {"sum", "average", "sqrt", "max", "first", "last", "std"};
    static const char *const acts[] = {
        "relu",     "relu6", "leaky_relu",  "elu",         "sigmoid",    "hard_sigmoid",
        "tanh",     "stanh", "gelu",        "silu",        "hard_swish", "softplus",
        "softsign", "exp",   "tanh_shrink", "hard_shrink", "softshrink", "thresholded_relu",
        "softmax",  "mish",  "selu",        "celu",        "logsigmoid", "log_softmax"};

    mirror_pad(real);
    for (int i = 0; i < COUNT(sizes); i++)
        transforms(real, complex, sizes[i]);
    for (int i = 0; i < COUNT(presets); i++)
        features(real, presets[i], "");
    features(real, "kaldi_mfcc", "dither=1\ndeltas=2\nclip_norm=mean\nstack_frames=2\nstd=3");
    features(real, "torchaudio_mfcc", "log_ref=max");
    features(real, "hifigan", "power=1.5\nwindow=kaiser");
    for (int i = 0; i < COUNT(acts); i++)
        sequence_conv(real, 13, 37, 1, acts[i]);
    sequence_conv(real, 300, 70, 1, NULL);
    sequence_conv(real, 10, 2, 1, NULL);
    sequence_conv(real, 24, 36, 4, NULL);
    sequence_conv(real, 35, 35, 35, NULL);
    for (int i = 0; i < COUNT(pools); i++)
        sequence_pool(real, pools[i]);
    conv_transpose(real, 8, "fast");
    conv_transpose(real, 7, "direct");
    sequence_norm(real, "layer");
    sequence_norm(real, "instance");
    resample(real, "hq", 44101);
    resample(real, "torchaudio", 48000);
    resample(real, "scipy", 11025);
}

int main(void)
{
    const char *tier;
    check(sqw_get_isa(&tier));
    (void)fprintf(stderr, "digest of %s\n", tier);
    all_operators(SQW_FLOAT32, SQW_COMPLEX64);
    all_operators(SQW_FLOAT64, SQW_COMPLEX128);
    return 0;
}
