/* A clip's peak and summaries, as kernels write and read them. */
#ifndef SQW_CUDA_SPECTRAL_KERNELS_WHOLE_CLIP_CUH
#define SQW_CUDA_SPECTRAL_KERNELS_WHOLE_CLIP_CUH

#include "cuda/spectral/kernels/tile.cuh"

namespace sqw
{

constexpr peak_key KEY_SIGN = (peak_key)1 << (SQW_REAL_BITS - 1);

DEVICE peak_key key_of(real value)
{
    const peak_key bits = (peak_key)vbits(value);
    return value != value ? ~(peak_key)0 : bits & KEY_SIGN ? ~bits : bits | KEY_SIGN;
}

DEVICE real peak_of(const spectral_task &t, int64_t sequence)
{
    const peak_key key = ((const peak_key *)t.peaks)[sequence];
    return vfrom_bits((vint)(key & KEY_SIGN ? key ^ KEY_SIGN : ~key));
}

/* What a clip's peak does to its values. */
struct levels {
    real floor, reference;

    __device__ real of(real value) const { return vmax(value, floor) - reference; }
};

DEVICE levels levels_of(const spectral_task &t, int64_t sequence)
{
    const real peak = t.peaks ? peak_of(t, sequence) : 0;
    return {(real)sqw_range_floor(&t.recipe, peak), (real)sqw_reference_level(&t.recipe, peak)};
}

DEVICE column_summary &summary_of(const spectral_task &t, int64_t sequence, int64_t column)
{
    return t.summaries[sequence * t.recipe.columns + column];
}

/* For the frames of a clip in their order. */
DEVICE void add_frame(sqw_moments &moments, int64_t frame, real value)
{
    if (frame == 0)
        moments = {value, 0, 0};
    sqw_add_moment(&moments, value);
}

DEVICE real finished(const spectral_task &t, int64_t sequence, int64_t column, real value,
                     levels clip)
{
    value = clip.of(value);
    if (!t.recipe.normalises)
        return value;
    const sqw_normaliser &normaliser = summary_of(t, sequence, column).statistics.normaliser;
    return (real)((value - normaliser.centre) * normaliser.factor);
}

} // namespace sqw

#endif
