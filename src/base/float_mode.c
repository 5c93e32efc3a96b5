#include "base/float_mode.h"

#if defined(__x86_64__)

enum { DEFAULT_MODE = 0x1F80 }; /* MXCSR: round to nearest, exceptions masked, subnormals kept */

static uint64_t get_mode(void)
{
    return __builtin_ia32_stmxcsr();
}

static void set_mode(uint64_t mode)
{
    __builtin_ia32_ldmxcsr((unsigned)mode);
}

#elif defined(__aarch64__)

enum { DEFAULT_MODE = 0 }; /* FPCR */

static uint64_t get_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void set_mode(uint64_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else

#include <fenv.h>

enum { DEFAULT_MODE = FE_TONEAREST };

static uint64_t get_mode(void)
{
    return (uint64_t)fegetround();
}

static void set_mode(uint64_t mode)
{
    (void)fesetround((int)mode);
}

#endif

uint64_t sqw_enter_float_mode(void)
{
    const uint64_t saved = get_mode();
    set_mode(DEFAULT_MODE);
    return saved;
}

void sqw_leave_float_mode(uint64_t saved)
{
    set_mode(saved);
}
