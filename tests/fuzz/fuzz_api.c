/* Every operator's options, shapes, strides and offsets. */
#include <math.h>

#include "choices.h"
#include "exercise.h"
#include "support/spectral.h"

static const char *const pad_modes[] = {"reflect", "symmetric", "constant", "replicate"};

static const char *choose_name(const char *usual)
{
    static const char *const wrong[] = {NULL, "", "none", "hann_", "%s%n"};
    return rarely() ? CHOOSE_FROM(wrong) : usual;
}

static int64_t choose_or_auto(int low, int high)
{
    return choose(2) ? choose_size(low, high) : SQW_AUTO;
}

static sqw_dtype choose_real(void)
{
    return choose_dtype(choose(2) ? SQW_FLOAT64 : SQW_FLOAT32);
}

/* At times with a leading axis. */
static sqw_tensor *choose_input(sqw_dtype dtype, int rank, const int64_t *clip_shape)
{
    int64_t shape[SQW_MAX_RANK] = {choose_size(0, 3)};
    const int leading = choose(4) == 1;
    memcpy(shape + leading, clip_shape, (size_t)rank * sizeof *shape);
    return choose_batch(sqw_dense(NULL, choose_dtype(dtype), leading + rank, shape));
}

static sqw_status fuzz_mirror_pad(sqw_plan **plan, sqw_args *args)
{
    sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
    options.rank = 1 + choose(choose(4) == 1 ? SQW_MAX_RANK : 3);
    options.repeat = choose(2);
    options.mode = choose_name(choose(2) ? "symmetric" : "reflect");
    int64_t shape[SQW_MAX_RANK];
    for (int axis = 0; axis < options.rank; axis++) {
        const int most = 40 / options.rank / options.rank + 1;
        shape[axis] = choose_size(0, 2 * most);
        options.paddings[axis][0] = choose_size(0, most);
        options.paddings[axis][1] = choose_size(0, most);
    }
    args->input = choose_batch(sqw_dense(NULL, (sqw_dtype)(1 + choose(15)), options.rank, shape));
    options.rank = (int32_t)choose_like(options.rank);
    return sqw_mirror_pad_create(&options, plan);
}

static sqw_stft_options choose_transform(void)
{
    static const char *const windows[] = {
        NULL, "hann", "hamming_symmetric", "blackman", "povey", "kaiser", "sine"};
    sqw_stft_options options = sqw_stft_defaults();
    options.n_fft = choose_size(1, choose(4) == 1 ? 256 : 24);
    options.hop_length = choose_or_auto(1, 20);
    options.win_length = choose_or_auto(1, 20);
    options.center = choose(2);
    options.normalized = choose(2);
    options.return_complex = choose(2);
    options.onesided = choose_or_auto(0, 1);
    options.time_major = choose_or_auto(0, 1);
    options.window = choose_name(CHOOSE_FROM(windows));
    options.window_align = choose_name(choose(2) ? "left" : "center");
    if (choose(8) == 1)
        options.window_values = choose_tensor(sqw_vector(NULL, choose_real(), choose_size(0, 20)));
    return options;
}

static sqw_status fuzz_stft(sqw_plan **plan, sqw_args *args)
{
    static const sqw_dtype types[] = {SQW_FLOAT32, SQW_FLOAT64, SQW_INT16, SQW_COMPLEX64,
                                      SQW_COMPLEX128};
    sqw_stft_options options = choose_transform();
    options.dtype = choose_dtype(CHOOSE_FROM(types));
    options.pad_mode = choose(5) == 1 ? "circular" : choose_name(CHOOSE_FROM(pad_modes));
    if (choose(8) == 1) {
        options.window = NULL;
        options.window_values = choose_tensor(sqw_vector(NULL, SQW_COMPLEX64, choose_size(1, 20)));
    }
    const int64_t length = choose_size(0, 255);
    args->input = choose_input(options.dtype, 1, &length);
    if (choose(8) == 1)
        args->window = choose_tensor(sqw_vector(NULL, choose_real(), options.win_length));
    return sqw_stft_create(&options, plan);
}

static sqw_status fuzz_istft(sqw_plan **plan, sqw_args *args)
{
    const sqw_stft_options forward = choose_transform();
    sqw_istft_options options = inverse_of(&forward);
    options.dtype = choose_dtype((sqw_dtype)(SQW_FLOAT32 + choose(4)));
    options.return_complex = choose(4) == 1;
    sqw_tensor clip = spectrum_model(&options, choose_size(0, 40));
    if (options.time_major != 1 && choose(2))
        clip = *transposed(&clip, 0, 1);
    args->input = choose_input(options.dtype, clip.rank, clip.shape);
    return sqw_istft_create(&options, plan);
}

static const sqw_tensor *choose_optional(sqw_tensor model)
{
    return choose(3) == 1 ? choose_tensor(model) : NULL;
}

static const char *choose_activation(void)
{
    const char *const *names = sqw_option_at(sqw_find_operator("activation"), 0)->choices;
    int count = 0;
    while (names[count])
        count++;
    return choose_name(choose(4) ? names[choose(count)] : NULL);
}

static sqw_status fuzz_sequence_conv(sqw_plan **plan, sqw_args *args)
{
    static const double act_param = 0.3;
    const sqw_dtype dtype = choose_real();
    const int64_t groups = 1 + choose(choose(4) == 1 ? 20 : 2), taps = choose_size(1, 5);
    const int64_t least = groups <= 2 && choose(4) == 1 ? 40 : 1; /* enough for Winograd's method */
    const int64_t inputs = least + choose(6),
                  filters = groups * (least + choose(groups > 2 ? 2 : 20));
    const int64_t channels = groups * inputs, before = choose(6), after = choose(6);

    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.groups = choose_like(groups);
    options.channels = choose_like(choose(2) ? channels : SQW_AUTO);
    options.stride = choose_size(1, 3);
    options.dilation = choose_size(1, 3);
    options.padding_start = choose(2) ? choose_like(-before) : choose_or_auto(-8, 8);
    options.padding_end = choose(2) ? choose_like(after) : choose_or_auto(-8, 8);
    options.act = choose_activation();
    options.algorithm = choose_name(choose(2) ? "fast" : "direct");
    options.pad_mode = choose_name(choose(2) ? "constant" : CHOOSE_FROM(pad_modes));
    options.act_param = rarely() ? &act_param : NULL;
    const sqw_tensor weight = sqw_dense(NULL, dtype, SHAPE(taps, inputs, filters));
    const sqw_tensor bias = sqw_vector(NULL, dtype, filters);
    const sqw_tensor padding = sqw_matrix(NULL, dtype, before + after, channels);
    options.weight = choose_tensor(weight);
    options.bias = choose_optional(bias);
    options.padding_data = choose_optional(padding);
    if (choose(2)) {
        args->weight = choose_tensor(weight);
        args->bias = choose_optional(bias);
        args->padding_data = choose_optional(padding);
    }
    const int64_t rows = choose_size(0, 40);
    args->input = choose_input(dtype, SHAPE(rows, channels));
    return sqw_sequence_conv_create(&options, plan);
}

static sqw_status fuzz_sequence_conv_transpose(sqw_plan **plan, sqw_args *args)
{
    const sqw_dtype dtype = choose_real();
    const int64_t groups = choose(3) == 1 ? 2 + choose(8) : 1, stride = choose_size(1, 4);
    const int64_t least = groups == 1 && choose(4) == 1 ? 40 : 1; /* enough for Winograd's method */
    const int64_t taps = choose_size(1, 9), inputs = least + choose(6);
    const int64_t filters = groups * (least + choose(groups > 1 ? 2 : 20));

    sqw_sequence_conv_transpose_options options = sqw_sequence_conv_transpose_defaults();
    options.groups = choose_like(groups);
    options.stride = stride;
    options.dilation = choose(2) ? 1 : choose_size(1, 3);
    options.padding = choose_size(0, 8);
    options.padding_end = choose_or_auto(0, 8);
    options.output_padding = choose(2) ? 0 : choose_size(0, 3);
    options.act = choose_activation();
    options.algorithm = choose_name(choose(2) ? "fast" : "direct");
    const sqw_tensor weight = sqw_dense(NULL, dtype, SHAPE(taps, inputs, filters));
    const sqw_tensor bias = sqw_vector(NULL, dtype, filters);
    options.weight = choose_tensor(weight);
    options.bias = choose_optional(bias);
    if (choose(2)) {
        args->weight = choose_tensor(weight);
        args->bias = choose_optional(bias);
    }
    const int64_t rows = choose_size(0, 30);
    args->input = choose_input(dtype, SHAPE(rows, groups * inputs));
    return sqw_sequence_conv_transpose_create(&options, plan);
}

static sqw_status fuzz_activation(sqw_plan **plan, sqw_args *args)
{
    const int64_t shape[] = {choose_size(0, 80), choose_size(0, 40)};
    sqw_activation_options options = sqw_activation_defaults();
    options.act = choose_activation();
    options.channels = choose(2) ? choose_like(shape[1]) : SQW_AUTO;
    args->input = choose_input(choose_real(), choose(4) ? 2 : 1, shape);
    return sqw_activation_create(&options, plan);
}

static sqw_status fuzz_sequence_norm(sqw_plan **plan, sqw_args *args)
{
    const int64_t shape[] = {choose_size(0, 150), choose_size(0, 70)};
    const sqw_tensor row = sqw_vector(NULL, choose_real(), shape[1]);
    sqw_sequence_norm_options options = sqw_sequence_norm_defaults();
    options.kind = choose_name(choose(2) ? "layer" : "instance");
    options.channels = choose(2) ? choose_like(shape[1]) : SQW_AUTO;
    options.epsilon *= choose(4);
    options.weight = choose_optional(row);
    options.bias = choose_optional(row);
    args->weight = choose_optional(row);
    args->bias = choose_optional(row);
    args->input = choose_input(row.dtype, choose(4) ? 2 : 1, shape);
    return sqw_sequence_norm_create(&options, plan);
}

static sqw_status fuzz_sequence_pool(sqw_plan **plan, sqw_args *args)
{
    static const char *const types[] = {"sum", "average", "sqrt", "max", "first", "last", "std"};
    sqw_sequence_pool_options options = sqw_sequence_pool_defaults();
    options.pool_type = choose_name(CHOOSE_FROM(types));
    const int64_t rows = choose_size(0, 60), columns = choose_size(0, 70);
    args->input = choose_input(choose_real(), SHAPE(rows, columns));
    return sqw_sequence_pool_create(&options, plan);
}

static sqw_status fuzz_resample(sqw_plan **plan, sqw_args *args)
{
    static const char *const methods[] = {"hq", "torchaudio", "scipy"};
    static const double reals[] = {0.99, 1, 0.2, 0, -1, 40, 1e-300, INFINITY, NAN};
    static const int64_t scales[] = {1, 1, 1, 1009};
    sqw_resample_options options = sqw_resample_defaults();
    const int64_t scale = CHOOSE_FROM(scales);
    options.dtype = choose(3) ? choose_real() : SQW_INT16;
    options.orig_rate = choose_like(scale * (1 + choose(12)) + choose(2));
    options.new_rate = choose_like(scale * (1 + choose(12)));
    options.method = choose_name(CHOOSE_FROM(methods));
    if (options.method == methods[1] || rarely()) {
        options.lowpass_filter_width = choose_or_auto(1, 20);
        options.rolloff = choose(2) ? &CHOOSE_FROM(reals) : NULL;
        options.resampling_method = choose_name(choose(2) ? "sinc_interp_kaiser" : NULL);
        options.beta = choose(3) == 1 ? &CHOOSE_FROM(reals) : NULL;
    }
    const int64_t length = choose_size(0, 255);
    args->input = choose_input(options.dtype, 1, &length);
    return sqw_resample_create(&options, plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static sqw_status (*const operators[])(sqw_plan **, sqw_args *) = {fuzz_mirror_pad,
                                                                       fuzz_stft,
                                                                       fuzz_istft,
                                                                       fuzz_sequence_conv,
                                                                       fuzz_sequence_conv_transpose,
                                                                       fuzz_activation,
                                                                       fuzz_sequence_norm,
                                                                       fuzz_sequence_pool,
                                                                       fuzz_resample};
    start_choices(data, size);
    REQUIRE(sqw_set_isa(choose(2) ? "generic" : NULL) == SQW_OK);
    sqw_plan *plan;
    sqw_args args = sqw_args_defaults();
    if (CHOOSE_FROM(operators)(&plan, &args) == SQW_OK)
        exercise(arena_plan(plan), args);
    release_all();
    return 0;
}
