/* One convolution by Winograd's minimal filtering, from packing its weights to running it on
 * threads.
 *
 * A NaN or an infinity spoils its whole tile, and not only the results that read it. So the direct
 * method computes such tiles again, and it also takes the sequences that are too short for tiles.
 */
#ifndef SQW_CPU_CONV_WINOGRAD_H
#define SQW_CPU_CONV_WINOGRAD_H

#include "cpu/conv/convolver.h"
#include "cpu/conv/tiles.h"

typedef struct sqw_winograd {
    const sqw_conv_kernels *kernels;
    sqw_winograd_form form;
    sqw_filter_shape shape;
    sqw_block_limits limits;
    int64_t k_block_pieces, k_block_channels;
    const char *weights;
} sqw_winograd;

/* With a form whose m is 0, it needs no memory and computes nothing. */
sqw_winograd sqw_make_winograd(const sqw_conv_kernels *kernels, sqw_winograd_form form,
                               sqw_filter_shape shape);

void sqw_name_winograd(const sqw_winograd *winograd, char *text, size_t capacity);

/* The bytes of the packed weights, and of one thread's scratch for packing them and for a run. */
int64_t sqw_winograd_weight_bytes(const sqw_winograd *winograd);
int64_t sqw_winograd_packing_bytes(const sqw_winograd *winograd);
int64_t sqw_winograd_thread_bytes(const sqw_winograd *winograd);

/* Fills `packed`, and points winograd->weights at it. Of the job it uses only the threads and their
 * scratch. */
void sqw_pack_winograd(const sqw_job *job, sqw_winograd *winograd, sqw_weight_view weights,
                       char *packed);

/* Returns true if some tiles failed, and have the mark in their first column. */
bool sqw_run_winograd(const sqw_job *job, const sqw_winograd *winograd, const sqw_conv_io *io,
                      const char *bias, sqw_activation activation);

#endif
