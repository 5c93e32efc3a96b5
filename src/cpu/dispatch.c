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
static bool can_run_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool can_run_avx512(void)
{
    return can_run_avx2() && __builtin_cpu_supports("avx512f") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl");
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

/* The tier of this name among those that can run; the best of them for NULL. */
static sqw_status find_tier(const char *option, const char *name, int *tier)
{
    const char *names[SQW_TIER_COUNT + 1] = {0};
    int count = 0; /* each tier needs all that the one before it needs */
    for (; count < SQW_TIER_COUNT && tiers[count].can_run(); count++)
        names[count] = tiers[count].name;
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
