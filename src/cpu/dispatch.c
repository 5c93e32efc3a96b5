/* Which tiers this CPU can run. Compiled for the baseline, like everything outside kernels/. */
#include "cpu/dispatch.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/options.h"
#include "seqwave/runtime.h"

static bool can_run_generic(void)
{
    return true;
}

#if defined(__x86_64__)
#include <cpuid.h>

enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6 };

/* Whether the CPU has these bits of leaf 7, and the system saves the registers' state. Not every
 * system's runtime has __builtin_cpu_supports. */
static bool can_run(unsigned features, unsigned state)
{
    const unsigned basics = bit_OSXSAVE | bit_AVX | bit_FMA;
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & basics) != basics)
        return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & state) == state && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
           (b & features) == features;
}

static bool can_run_avx2(void)
{
    return can_run(bit_AVX2, YMM_STATE);
}

static bool can_run_avx512(void)
{
    return can_run(bit_AVX2 | bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL, ZMM_STATE);
}
#elif defined(__aarch64__)
static bool can_run_neon(void)
{
    return true; /* part of every AArch64 */
}
#endif

#define TIER_ROW(tier, prefix) {#tier, prefix##tier},
static const struct {
    const char *name;
    bool (*can_run)(void);
} tiers[] = {SQW_FOR_EACH_TIER(TIER_ROW, can_run_)};

enum { NOT_CHOSEN = -1 };
static atomic_int chosen_tier = NOT_CHOSEN;

/* Each tier needs all that the one before it needs. In a virtual machine, asking is slow. */
static int count_tiers(void)
{
    static atomic_int known;
    int count = atomic_load(&known);
    if (count)
        return count;
    while (count < SQW_TIER_COUNT && tiers[count].can_run())
        count++;
    atomic_store(&known, count);
    return count;
}

/* The tier of this name among those that can run; the best of them for NULL. */
static sqw_status find_tier(const char *option, const char *name, int *tier)
{
    const char *names[SQW_TIER_COUNT + 1] = {0};
    const int count = count_tiers();
    for (int i = 0; i < count; i++)
        names[i] = tiers[i].name;
    *tier = count - 1;
    return name ? sqw_choose(option, name, names, tier) : SQW_OK;
}

sqw_status sqw_current_tier(sqw_tier *tier)
{
    int current = atomic_load(&chosen_tier);
    if (current == NOT_CHOSEN) {
        const char *name = getenv("SEQWAVE_ISA");
        SQW_TRY(find_tier("on this CPU, SEQWAVE_ISA", name && *name ? name : NULL, &current));
    }
    *tier = (sqw_tier)current;
    return SQW_OK;
}

const char *sqw_tier_name(sqw_tier tier)
{
    return tiers[tier].name;
}

sqw_status sqw_get_isa(const char **name)
{
    SQW_REQUIRE(name);
    sqw_tier tier;
    SQW_TRY(sqw_current_tier(&tier));
    *name = sqw_tier_name(tier);
    return SQW_OK;
}

sqw_status sqw_set_isa(const char *name)
{
    int tier = NOT_CHOSEN;
    if (name)
        SQW_TRY(find_tier("on this CPU, the ISA", name, &tier));
    atomic_store(&chosen_tier, tier);
    return SQW_OK;
}
