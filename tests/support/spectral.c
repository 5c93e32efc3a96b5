#include "support/spectral.h"

#include <float.h>
#include <math.h>

#include "reference/stft.h"
#include "support/support.h"

sqw_stft_options stft_options(int64_t n_fft, int64_t hop_length)
{
    sqw_stft_options options = sqw_stft_defaults();
    options.device = test_device();
    options.n_fft = n_fft;
    options.hop_length = hop_length;
    return options;
}

sqw_istft_options istft_options(int64_t n_fft, int64_t hop_length)
{
    sqw_istft_options options = sqw_istft_defaults();
    options.device = test_device();
    options.n_fft = n_fft;
    options.hop_length = hop_length;
    return options;
}

sqw_features_options features_options(const char *preset, const char *overrides)
{
    sqw_features_options options = sqw_features_defaults();
    options.device = test_device();
    options.preset = preset;
    options.overrides = overrides;
    return options;
}

sqw_plan *stft_plan(const sqw_stft_options *options)
{
    sqw_plan *plan;
    assert_ok(sqw_stft_create(options, &plan));
    return arena_plan(plan);
}

sqw_plan *istft_plan(const sqw_istft_options *options)
{
    sqw_plan *plan;
    assert_ok(sqw_istft_create(options, &plan));
    return arena_plan(plan);
}

sqw_plan *features_plan(const sqw_features_options *options)
{
    sqw_plan *plan;
    assert_ok(sqw_features_create(options, &plan));
    return arena_plan(plan);
}

sqw_plan *preset_plan(const char *preset, const char *overrides)
{
    const sqw_features_options options = features_options(preset, overrides);
    return features_plan(&options);
}

sqw_istft_options inverse_of(const sqw_stft_options *forward)
{
    sqw_istft_options options = istft_options(forward->n_fft, forward->hop_length);
    const sqw_dtype spectrum =
        scalar_type(forward->dtype) == SQW_FLOAT64 ? SQW_COMPLEX128 : SQW_COMPLEX64;
    options.dtype = forward->return_complex ? spectrum : scalar_type(spectrum);
    options.center = forward->center;
    options.normalized = forward->normalized;
    options.return_complex = is_complex(forward->dtype);
    options.win_length = forward->win_length;
    options.onesided = forward->onesided;
    options.time_major = forward->time_major;
    options.window = forward->window;
    options.window_values = forward->window_values;
    options.window_align = forward->window_align;
    return options;
}

/* A window that ends in zero hides a wrong edge, so the others come up more often. */
const char *random_window(void)
{
    static const char *const open_ended[] = {"rectangular", "hamming", "hamming_symmetric", "sine",
                                             "sine_symmetric"};
    static const char *const closed[] = {
        "hann",  "hann_symmetric", "blackman",          "blackman_symmetric",
        "povey", "bartlett",       "bartlett_symmetric"};
    return one_in(3) ? RANDOM_PICK(closed) : RANDOM_PICK(open_ended);
}

const char *random_pad_mode(void)
{
    static const char *const modes[] = {"reflect", "symmetric", "constant", "replicate"};
    return RANDOM_PICK(modes);
}

static void draw_window(sqw_stft_options *options)
{
    const int64_t length = one_in(2) ? options->n_fft : random_int(1, options->n_fft);
    options->window_align = one_in(3) ? "left" : "center";
    if (one_in(4)) {
        const sqw_dtype dtype = one_in(2) ? SQW_FLOAT32 : SQW_FLOAT64;
        options->window_values = random_tensor(dtype, SHAPE(length), random_layout());
    } else {
        options->window = random_window();
    }
    if (one_in(2) || (options->window && length < options->n_fft))
        options->win_length = length;
}

sqw_stft_options random_stft_options(int64_t largest_n_fft)
{
    static const sqw_dtype types[] = {SQW_FLOAT32, SQW_FLOAT32,   SQW_FLOAT64,
                                      SQW_INT16,   SQW_COMPLEX64, SQW_COMPLEX128};
    const int64_t n = random_int(1, largest_n_fft);
    sqw_stft_options o = stft_options(n, SQW_AUTO);
    if (!one_in(5))
        o.hop_length = random_int(1, one_in(4) ? 2 * n : n);
    o.dtype = RANDOM_PICK(types);
    o.center = !one_in(3);
    o.normalized = one_in(4);
    o.return_complex = !one_in(3);
    if (one_in(2))
        o.onesided = !is_complex(o.dtype) && one_in(2);
    o.pad_mode = random_pad_mode();
    draw_window(&o);
    describe_case("%s n_fft=%d hop=%d win_length=%d window=%s align=%s center=%d pad_mode=%s "
                  "normalized=%d onesided=%d return_complex=%d (a size of 0 is SQW_AUTO)",
                  sqw_dtype_name(o.dtype), (int)n, (int)o.hop_length,
                  (int)(o.window_values ? o.window_values->shape[0] : o.win_length),
                  o.window ? o.window : "values", o.window_align, o.center, o.pad_mode,
                  o.normalized, o.onesided == SQW_AUTO ? -1 : (int)o.onesided, o.return_complex);
    return o;
}

sqw_stft_options random_offline_stft_options(int64_t largest_n_fft)
{
    sqw_stft_options o = random_stft_options(largest_n_fft);
    if (one_in(5))
        o.pad_mode = "circular";
    if (o.window && one_in(8))
        o.window = one_in(2) ? "kaiser" : "kaiser_symmetric";
    if (o.window_values && o.device.kind == SQW_CPU && one_in(2))
        make_window_complex(&o);
    return o;
}

void make_window_complex(sqw_stft_options *options)
{
    const sqw_dtype dtype = one_in(2) ? SQW_COMPLEX64 : SQW_COMPLEX128;
    const int64_t given =
        options->window_values ? options->window_values->shape[0] : options->n_fft;
    options->window = NULL;
    options->window_values =
        random_tensor(dtype, SHAPE(options->win_length == SQW_AUTO ? given : options->win_length),
                      random_layout());
    options->onesided = one_in(2) ? 0 : SQW_AUTO;
}

sqw_istft_options random_istft_options(int64_t largest_n_fft)
{
    for (;;) {
        const sqw_stft_options forward = random_stft_options(largest_n_fft);
        const sqw_istft_options options = inverse_of(&forward);
        if (reference_is_invertible(&options))
            return options;
    }
}

sqw_tensor *random_ragged_clips(sqw_dtype dtype, int64_t longest)
{
    const int64_t sequences = random_int(0, 6), *offsets = random_offsets(sequences, longest);
    return as_ragged(random_tensor(dtype, SHAPE(offsets[sequences]), random_layout()), sequences,
                     offsets);
}

sqw_tensor *random_dense_batch(sqw_dtype dtype, int clip_rank, const int64_t *clip_shape)
{
    int64_t shape[SQW_MAX_RANK];
    const int leading = (int)random_int(0, 2);
    for (int axis = 0; axis < leading + clip_rank; axis++)
        shape[axis] = axis < leading ? random_int(1, 3 - axis) : clip_shape[axis - leading];
    return random_tensor(dtype, leading + clip_rank, shape, random_layout());
}

sqw_tensor spectrum_model(const sqw_istft_options *options, int64_t frames)
{
    const bool onesided = options->onesided != 0 && !options->return_complex;
    const int64_t shape[] = {frames, onesided ? options->n_fft / 2 + 1 : options->n_fft, 2};
    return sqw_dense(NULL, options->dtype, is_complex(options->dtype) ? 2 : 3, shape);
}

int64_t clip_count(const sqw_tensor *batch, int clip_rank)
{
    int64_t count = 1;
    for (int axis = 0; axis < batch->rank - clip_rank; axis++)
        count *= batch->shape[axis];
    return batch->offsets ? batch->sequences : count;
}

sqw_tensor *clip_of(const sqw_tensor *batch, int clip_rank, int64_t index)
{
    if (batch->offsets)
        return sequence_of(batch, index);
    sqw_tensor *clip = view_of(*batch);
    for (int axis = batch->rank - clip_rank - 1; axis >= 0; axis--) {
        clip = selected(clip, axis, index % batch->shape[axis]);
        index /= batch->shape[axis];
    }
    return clip;
}

double epsilon_of(sqw_dtype dtype)
{
    return scalar_type(dtype) == SQW_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
}

double largest_magnitude(const long double *values, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs((double)values[i]));
    return largest;
}
