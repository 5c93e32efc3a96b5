#include "cpu/spectral/kernels/block.h"

const sqw_spectral_kernels KERNEL_TABLE(spectral) = {
    .lanes = LANES,
    .analyse = analyse_rows,
    .synthesise = synthesise_rows,
    .features = feature_rows,
    .features_backward = feature_backward_rows,
    .convert = convert_rows,
    .convert_backward = convert_rows_backward,
    .add_moments = add_clip_moments,
    .finish = finish_clip,
    .write_rows = write_result_rows,
    .rows_backward = result_rows_backward,
    .fold_gradient = fold_clip_gradient,
    .divide_by_envelope = divide_rows_by_envelope,
};
