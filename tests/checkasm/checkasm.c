#include "checkasm/checkasm.h"

#include <float.h>
#include <fnmatch.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fences.h"
#include "base/scalar.h"
#include "checkasm/timer.h"
#include "seqwave/runtime.h"

enum {
    ROUNDS = 12,
    TOLERANCE = 256, /* in epsilons of the reference's largest value */
};

static const char USAGE[] = "usage: checkasm [--bench] [--seed N] [PATTERN]\n"
                            "  --bench    also print the time of one call\n"
                            "  --seed N   draw other random cases\n"
                            "  PATTERN    check only kernels whose names match, such as 'conv_*'\n";

static struct {
    const char *pattern;
    uint64_t seed;
    bool bench;
} options = {.pattern = "*"};

static int checked, failed;

/* The round under way. */
static struct {
    const char *name;
    int64_t index;
    void *reference, *fused; /* copies of the first output, and of the first fused tier's */
    timer timer;
} current;

int64_t pick(int64_t typical, int64_t lowest, int64_t highest)
{
    return current.index ? random_int(lowest, highest) : typical;
}

char *poisoned_scalars(variant v, int64_t count)
{
    return arena_guarded((size_t)(count * v.size));
}

char *random_scalars(variant v, int64_t count)
{
    char *scalars = poisoned_scalars(v, count);
    for (int64_t i = 0; i < count; i++)
        sqw_write_scalar(scalars + i * v.size, v.dtype, random_real());
    return scalars;
}

/* Under AddressSanitizer, an arena leaves fences that would outlive the memory. */
static void clear_fences(void *scratch, size_t size)
{
    (void)scratch, (void)size;
    SQW_CLEAR_FENCES(scratch, size);
}

char *aligned_scratch(int64_t bytes)
{
    const size_t size = (size_t)sqw_round_up(sqw_max(bytes, 1), SQW_CACHE_LINE);
    char *scratch = arena_guarded(size);
    arena_defer(clear_fences, scratch, size);
    return scratch;
}

sqw_batch batch_of_rows(variant v, char *data, int64_t rows, int64_t columns)
{
    const sqw_tensor tensor = sqw_matrix(data, v.dtype, rows, columns);
    return sqw_batch_of(&tensor, (sqw_layout){SQW_AXES_TIME_MAJOR, false});
}

void require(sqw_status status)
{
    if (status) {
        (void)fprintf(stderr, "%s: %s\n", current.name, sqw_last_error());
        exit(1);
    }
}

static double value_at(variant v, const void *scalars, int64_t i)
{
    return sqw_read_scalar((const char *)scalars + i * v.size, v.dtype);
}

static void report(variant v, const char *fault, const void *output, const void *expected,
                   int64_t i)
{
    printf("FAILED %s %s %s, seed %" PRIu64 ", round %" PRId64 ": output %" PRId64
           " %s: %.17g, not %.17g\n",
           current.name, sqw_dtype_name(v.dtype), sqw_tier_name(v.tier), options.seed,
           current.index, i, fault, value_at(v, output, i), value_at(v, expected, i));
    failed++;
}

/* A NaN, which is what an unwritten output holds, is close to nothing. */
static void check_close(variant v, const void *output, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(value_at(v, current.reference, i)));
    const double epsilon = v.dtype == SQW_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
    const double limit = TOLERANCE * epsilon * fmax(largest, 1);
    for (int64_t i = 0; i < count; i++) {
        if (!(fabs(value_at(v, output, i) - value_at(v, current.reference, i)) <= limit)) {
            report(v, "is far from the reference", output, current.reference, i);
            return;
        }
    }
}

static void check_same_bits(variant v, const char *output, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (memcmp(output + i * v.size, (char *)current.fused + i * v.size, (size_t)v.size) != 0) {
            report(v, "differs between the fused tiers", output, current.fused, i);
            return;
        }
    }
}

static void *copy_of(variant v, const void *output, int64_t count)
{
    return memcpy(arena_array(count, (size_t)v.size), output, (size_t)(count * v.size));
}

void check_output(variant v, const void *output, int64_t count)
{
    if (!current.reference)
        current.reference = copy_of(v, output, count);
    check_close(v, output, count);
    if (v.tier == SQW_TIER_generic)
        return;
    if (!current.fused)
        current.fused = copy_of(v, output, count);
    check_same_bits(v, output, count);
}

bool keep_timing(void)
{
    return options.bench && current.index == 0 && timer_continues(&current.timer);
}

static void run_round(trial_function *trial, const void *config, sqw_dtype dtype, int tiers)
{
    double generic_time = 0;
    current.reference = current.fused = NULL;
    for (int tier = 0; tier < tiers && sqw_set_isa(sqw_tier_name(tier)) == SQW_OK; tier++) {
        seed_random(options.seed << 32 | (uint64_t)current.index);
        current.timer = (timer){0};
        trial((variant){tier, dtype, (int64_t)sqw_dtype_size(dtype)}, config);
        if (!current.timer.samples)
            continue;
        if (tier == SQW_TIER_generic)
            generic_time = current.timer.best;
        printf("%-30s %s %-8s %10.2f us %6.2fx\n", current.name, sqw_dtype_name(dtype),
               sqw_tier_name(tier), 1e6 * current.timer.best, generic_time / current.timer.best);
    }
    release_all();
}

static void check_on_tiers(const char *name, trial_function *trial, const void *config, int tiers)
{
    if (fnmatch(options.pattern, name, 0) != 0)
        return;
    const int failed_before = failed;
    current.name = name;
    for (current.index = 0; current.index < rounds(ROUNDS) && failed == failed_before;
         current.index++) {
        run_round(trial, config, SQW_FLOAT32, tiers);
        run_round(trial, config, SQW_FLOAT64, tiers);
    }
    if (!options.bench && failed == failed_before)
        printf("ok %s\n", name);
    checked++;
}

void check_kernel(const char *name, trial_function *trial, const void *config)
{
    check_on_tiers(name, trial, config, SQW_TIER_COUNT);
}

void check_untiered_kernel(const char *name, trial_function *trial, const void *config)
{
    check_on_tiers(name, trial, config, 1);
}

static bool parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"bench", no_argument, NULL, 'b'}, {"seed", required_argument, NULL, 's'}, {0}};
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (option == 'b') {
            options.bench = true;
        } else if (option == 's') {
            char *end;
            options.seed = strtoull(optarg, &end, 10);
            if (end == optarg || *end)
                return false;
        } else {
            return false;
        }
    }
    if (optind < argc)
        options.pattern = argv[optind++];
    return optind == argc;
}

int main(int argc, char **argv)
{
    if (!parse_options(argc, argv)) {
        (void)fputs(USAGE, stderr);
        return 2;
    }
    (void)setvbuf(stdout, NULL, _IOLBF, 0); /* a kernel may crash */
    for (int tier = 0; tier < SQW_TIER_COUNT; tier++)
        if (sqw_set_isa(sqw_tier_name(tier)) != SQW_OK)
            printf("skipped %s, which this CPU lacks\n", sqw_tier_name(tier));

    check_conv();
    check_winograd();
    check_activations();
    check_matrix();
    check_spectral();
    check_norm();
    check_pool();
    check_resample();
    check_pad();

    if (!checked) {
        (void)fprintf(stderr, "no kernel's name matches '%s'\n", options.pattern);
        return 2;
    }
    printf("%d kernels checked, %d failures\n", checked, failed);
    return failed > 0;
}
