/* Run-time choice of kernels. A tier is an instruction set, such as AVX2.
 *
 * Each file in FAMILY/kernels/ is compiled once per tier and precision, and exports a table of
 * function pointers named KERNEL_TABLE(name). Each family gathers its own tables, and chooses
 * among them when a plan is made:
 *
 *     SQW_GATHER_KERNELS(sqw_pool_kernels, pool);
 *     ... = pool_kernels[tier][dtype == SQW_FLOAT64];
 *
 * A family may also have a tier that the others lack. The build adds it with add_kernels, and
 * the family declares it with SQW_DECLARE_TABLES, as spectral/ does for its one-lane kernels. */
#ifndef SQW_CPU_DISPATCH_H
#define SQW_CPU_DISPATCH_H

#include "seqwave/status.h"

/* From the least to the most preferred; the build has the same list. */
#if defined(__x86_64__)
#define SQW_FOR_EACH_TIER(X, ...)                                                                  \
    X(generic, __VA_ARGS__) X(avx2, __VA_ARGS__) X(avx512, __VA_ARGS__)
#elif defined(__aarch64__)
#define SQW_FOR_EACH_TIER(X, ...) X(generic, __VA_ARGS__) X(neon, __VA_ARGS__)
#else
#define SQW_FOR_EACH_TIER(X, ...) X(generic, __VA_ARGS__)
#endif

#define SQW_TIER_ENUMERATOR(tier, prefix) prefix##tier,
typedef enum sqw_tier { SQW_FOR_EACH_TIER(SQW_TIER_ENUMERATOR, SQW_TIER_) SQW_TIER_COUNT } sqw_tier;

/* The tier for a plan that is being made. */
sqw_status sqw_current_tier(sqw_tier *tier);
const char *sqw_tier_name(sqw_tier tier);

#define SQW_DECLARE_TABLES(tier, type, family)                                                     \
    extern const type sqw_##family##_##tier##_32, sqw_##family##_##tier##_64;
#define SQW_TABLE_ROW(tier, family) {&sqw_##family##_##tier##_32, &sqw_##family##_##tier##_64},
#define SQW_GATHER_KERNELS(type, family)                                                           \
    SQW_FOR_EACH_TIER(SQW_DECLARE_TABLES, type, family)                                            \
    static const type *const family##_kernels[SQW_TIER_COUNT][2] = {                               \
        SQW_FOR_EACH_TIER(SQW_TABLE_ROW, family)}

/* The name that this compilation of a kernel gives to something it exports. */
#define SQW_PASTE_TABLE_NAME(family, tier, bits) sqw_##family##_##tier##_##bits
#define SQW_TABLE_NAME(family, tier, bits) SQW_PASTE_TABLE_NAME(family, tier, bits)
#define KERNEL_TABLE(family) SQW_TABLE_NAME(family, SQW_TIER, SQW_REAL_BITS)

#endif
