#include "support/specimens.h"

#include "support/spectral.h"
#include "support/support.h"

enum { TAPS = 3, CHANNELS = 20 };

static sqw_status create_mirror_pad(const specimen *self, sqw_plan **plan)
{
    sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
    options.device = test_device();
    options.mode = self->choice;
    options.repeat = true;
    options.rank = 2;
    options.paddings[0][0] = options.paddings[1][1] = 3;
    options.paddings[0][1] = options.paddings[1][0] = 2;
    return sqw_mirror_pad_create(&options, plan);
}

static sqw_status create_stft(const specimen *self, sqw_plan **plan)
{
    sqw_stft_options options = stft_options(self->size, SQW_AUTO);
    options.dtype = self->dtype;
    options.window = self->choice;
    options.time_major = 1;
    return sqw_stft_create(&options, plan);
}

static sqw_status create_istft(const specimen *self, sqw_plan **plan)
{
    sqw_istft_options options = istft_options(self->size, SQW_AUTO);
    options.dtype = self->dtype;
    options.window = self->choice;
    options.time_major = 1;
    return sqw_istft_create(&options, plan);
}

static sqw_status create_features(const specimen *self, sqw_plan **plan)
{
    const sqw_features_options options =
        features_options(self->choice, self->dtype == SQW_FLOAT64 ? "time_major=true\ndtype=float64"
                                                                  : "time_major=true");
    return sqw_features_create(&options, plan);
}

static sqw_status create_cepstra(const specimen *self, sqw_plan **plan)
{
    const sqw_features_options options = features_options(
        self->choice, "time_major=true\ndeltas=2\nstack_frames=2\nstd=3\ndither=1e-3");
    return sqw_features_create(&options, plan);
}

static sqw_status create_sequence_conv(const specimen *self, sqw_plan **plan)
{
    float singles[TAPS * CHANNELS * CHANNELS];
    double doubles[COUNT(singles)];
    for (int64_t i = 0; i < COUNT(singles); i++)
        doubles[i] = singles[i] = (float)(i * i % 251 - 125) / 256;
    const void *values = self->dtype == SQW_FLOAT32 ? (void *)singles : (void *)doubles;
    const sqw_tensor weight =
        sqw_dense(values, self->dtype, SHAPE(TAPS, CHANNELS / self->size, CHANNELS));
    const sqw_tensor bias = sqw_vector(values, self->dtype, CHANNELS);

    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.device = test_device();
    options.weight = &weight;
    options.bias = &bias;
    options.groups = self->size;
    options.act = self->choice;
    return sqw_sequence_conv_create(&options, plan);
}

static sqw_status create_sequence_pool(const specimen *self, sqw_plan **plan)
{
    sqw_sequence_pool_options options = sqw_sequence_pool_defaults();
    options.device = test_device();
    options.pool_type = self->choice;
    return sqw_sequence_pool_create(&options, plan);
}

static sqw_status create_resample(const specimen *self, sqw_plan **plan)
{
    sqw_resample_options options = sqw_resample_defaults();
    options.dtype = self->dtype;
    options.orig_rate = self->size;
    options.new_rate = 16000;
    options.method = self->choice;
    return sqw_resample_create(&options, plan);
}

static sqw_status create_activation(const specimen *self, sqw_plan **plan)
{
    sqw_activation_options options = sqw_activation_defaults();
    options.act = self->choice;
    options.channels = self->columns;
    return sqw_activation_create(&options, plan);
}

static sqw_status create_conv_transpose(const specimen *self, sqw_plan **plan)
{
    enum { MOST_TAPS = 8 };
    float values[MOST_TAPS * CHANNELS * CHANNELS];
    for (int64_t i = 0; i < COUNT(values); i++)
        values[i] = (float)(i * i % 251 - 125) / 256;
    const sqw_tensor weight = sqw_dense(values, SQW_FLOAT32, SHAPE(MOST_TAPS, CHANNELS, CHANNELS));
    const sqw_tensor bias = sqw_vector(values, SQW_FLOAT32, CHANNELS);

    sqw_sequence_conv_transpose_options options = sqw_sequence_conv_transpose_defaults();
    options.weight = &weight;
    options.bias = &bias;
    options.stride = self->size;
    options.padding = 3;
    options.act = "leaky_relu";
    options.algorithm = self->choice;
    return sqw_sequence_conv_transpose_create(&options, plan);
}

static sqw_status create_norm(const specimen *self, sqw_plan **plan)
{
    sqw_sequence_norm_options options = sqw_sequence_norm_defaults();
    options.kind = self->choice;
    options.channels = self->columns;
    return sqw_sequence_norm_create(&options, plan);
}

static const specimen specimens[] = {
    {"mirror_pad", create_mirror_pad, "reflect", 0, 7, 50, SQW_FLOAT32, false},
    {"stft", create_stft, "hamming", 420, 0, 4000, SQW_FLOAT32, true},
    {"stft", create_stft, "blackman", 67, 0, 600, SQW_FLOAT64, true},
    {"stft", create_stft, "povey", 32, 0, 300, SQW_COMPLEX64, true},
    {"istft", create_istft, "hann", 120, 61, 40, SQW_COMPLEX64, true},
    {"istft", create_istft, "hamming", 37, 19, 40, SQW_COMPLEX128, true},
    {"features", create_features, "whisper", 0, 0, 6000, SQW_FLOAT32, false},
    {"features", create_features, "kaldi", 0, 0, 6000, SQW_FLOAT32, true},
    {"features", create_features, "nemo", 0, 0, 6000, SQW_FLOAT32, false},
    {"features", create_features, "nemo", 0, 0, 3000, SQW_FLOAT64, false},
    {"features", create_features, "librosa", 0, 0, 9000, SQW_FLOAT32, true},
    {"features", create_features, "torchaudio", 0, 0, 6000, SQW_FLOAT64, true},
    {"features", create_cepstra, "kaldi_mfcc", 0, 0, 6000, SQW_FLOAT32, true},
    {"features", create_cepstra, "torchaudio_mfcc", 0, 0, 6000, SQW_FLOAT32, false},
    {"sequence_conv", create_sequence_conv, "gelu", 1, CHANNELS, 50, SQW_FLOAT32, true},
    {"sequence_conv", create_sequence_conv, "softmax", 2, CHANNELS, 50, SQW_FLOAT64, true},
    {"sequence_conv", create_sequence_conv, NULL, CHANNELS, CHANNELS, 50, SQW_FLOAT32, true},
    {"activation", create_activation, "mish", 0, 21, 50, SQW_FLOAT32, true},
    {"activation", create_activation, "log_softmax", 0, 37, 50, SQW_FLOAT32, true},
    {"sequence_conv_transpose", create_conv_transpose, "fast", 2, CHANNELS, 30, SQW_FLOAT32, true},
    {"sequence_conv_transpose", create_conv_transpose, "direct", 3, CHANNELS, 20, SQW_FLOAT32,
     true},
    {"sequence_norm", create_norm, "layer", 0, 37, 50, SQW_FLOAT32, true},
    {"sequence_norm", create_norm, "instance", 0, 70, 50, SQW_FLOAT64, false},
    {"sequence_pool", create_sequence_pool, "std", 0, 21, 50, SQW_FLOAT32, false},
    {"sequence_pool", create_sequence_pool, "sqrt", 0, 21, 50, SQW_FLOAT32, false},
    {"sequence_pool", create_sequence_pool, "max", 0, 21, 50, SQW_FLOAT64, false},
    {"resample", create_resample, "hq", 44100, 0, 4000, SQW_FLOAT32, true},
    {"resample", create_resample, "torchaudio", 11027, 0, 2000, SQW_FLOAT64, true},
};

static bool runs_on_cuda(const specimen *self)
{
    return self->create != create_resample && self->create != create_cepstra &&
           self->create != create_activation && self->create != create_conv_transpose &&
           self->create != create_norm;
}

const specimen *next_specimen(const specimen *previous)
{
    release_all();
    const specimen *next = previous ? previous + 1 : specimens;
    while (next < specimens + COUNT(specimens) && !on_cpu() && !runs_on_cuda(next))
        next++;
    if (next == specimens + COUNT(specimens))
        return NULL;
    describe_case("%s, %s, %s", next->name, next->choice ? next->choice : "plain",
                  sqw_dtype_name(next->dtype));
    return next;
}

sqw_plan *specimen_plan(const specimen *self)
{
    sqw_plan *plan;
    assert_ok(self->create(self, &plan));
    return arena_plan(plan);
}

sqw_tensor *specimen_clip(const specimen *self, int64_t rows, layout order)
{
    const int64_t shape[] = {rows, self->columns};
    return random_tensor(self->dtype, self->columns ? 2 : 1, shape, order);
}

sqw_tensor *specimen_batch(const specimen *self, int64_t sequences, int64_t longest, layout order)
{
    int64_t *offsets = random_offsets(sequences, longest);
    offsets[sequences] = offsets[sequences - 1] + longest;
    return as_ragged(specimen_clip(self, offsets[sequences], order), sequences, offsets);
}

sqw_args forward_args(const sqw_plan *plan, const sqw_tensor *input)
{
    sqw_args args = sqw_args_defaults();
    args.input = input;
    args.output = new_output(plan, input, CONTIGUOUS);
    return args;
}

sqw_args backward_args(const sqw_plan *plan, const sqw_tensor *input)
{
    sqw_args args = sqw_args_defaults();
    args.input = input;
    args.grad_output = new_output(plan, input, CONTIGUOUS);
    fill_random(args.grad_output);
    args.grad_input = new_like(input, CONTIGUOUS);
    return args;
}
