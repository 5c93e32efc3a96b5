/* seqwave: the front end of speech and sequence models, on ragged batches.
 *
 * Every operator is a plan. Make one from options, run it on any number of batches, destroy it:
 *
 *     sqw_stft_options options = sqw_stft_defaults();
 *     options.n_fft = 400;
 *     sqw_plan *plan;
 *     sqw_tensor clip = sqw_vector(samples, SQW_FLOAT32, length), spectrum;
 *     if (sqw_stft_create(&options, &plan) || sqw_apply(plan, &clip, &spectrum))
 *         puts(sqw_last_error());
 */
#ifndef SEQWAVE_SEQWAVE_H
#define SEQWAVE_SEQWAVE_H

#include "seqwave/activation.h"
#include "seqwave/chain.h"
#include "seqwave/features.h"
#include "seqwave/istft.h"
#include "seqwave/mirror_pad.h"
#include "seqwave/operator.h"
#include "seqwave/plan.h"
#include "seqwave/resample.h"
#include "seqwave/runtime.h"
#include "seqwave/sequence_conv.h"
#include "seqwave/sequence_conv_transpose.h"
#include "seqwave/sequence_norm.h"
#include "seqwave/sequence_pool.h"
#include "seqwave/status.h"
#include "seqwave/stft.h"
#include "seqwave/stream_pool.h"
#include "seqwave/streamer.h"
#include "seqwave/tensor.h"

#endif
