/* The tile that a matrix product's micro-kernel keeps in registers: MR rows of NR filters. */
#ifndef SQW_CPU_CONV_KERNELS_REGISTER_TILE_H
#define SQW_CPU_CONV_KERNELS_REGISTER_TILE_H

#include "cpu/conv/kernels.h"
#include "cpu/simd/simd.h"

enum {
    MR = SQW_MR,
    /* NEON keeps all the rows' scalars in registers at once, which leaves no room for four. */
    NR_VECTORS = VECTOR_REGISTERS < 32 ? 2
                 : VECTOR_BYTES > 16   ? 4
                                       : 3,
    NR = NR_VECTORS * LANES,
};

#endif
