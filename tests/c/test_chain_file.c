/* Saved chains. */
#include "c/chain_cases.h"
#include "support/specimens.h"

typedef struct saved {
    char *bytes;
    size_t size;
} saved;

static saved save(const sqw_plan *plan)
{
    saved file;
    assert_ok(sqw_chain_write(plan, NULL, 0, &file.size));
    file.bytes = arena_array((int64_t)file.size, 1);
    assert_refused(sqw_chain_write(plan, file.bytes, file.size - 1, &file.size), SQW_INVALID_VALUE,
                   "capacity");
    assert_ok(sqw_chain_write(plan, file.bytes, file.size, &file.size));
    return file;
}

static void check_round_trip(const sqw_plan *plan, const sqw_tensor *input)
{
    const saved file = save(plan);
    sqw_plan *loaded;
    assert_ok(sqw_chain_read(file.bytes, file.size, &loaded));
    const saved again = save(arena_plan(loaded));
    assert_int_equal(again.size, file.size);
    assert_memory_equal(again.bytes, file.bytes, file.size);
    memset(file.bytes, POISON, file.size);
    assert_string_equal(sqw_plan_text(loaded), sqw_plan_text(plan));
    assert_same_bits(run_forward(loaded, input, CONTIGUOUS), run_forward(plan, input, CONTIGUOUS));
}

static void every_operator_comes_back(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s))
        check_round_trip(specimen_plan(s), specimen_batch(s, 2, s->rows, CONTIGUOUS));
}

static void random_networks_come_back(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(20); round++) {
        const sqw_dtype dtype = one_in(3) ? SQW_FLOAT64 : SQW_FLOAT32;
        check_round_trip(random_network(dtype, 3, one_in(2))->plan, random_batch(dtype, 3, 30));
        release_all();
    }
}

static saved small_file(void)
{
    sqw_plan *features = PLAN("features", sqw_text_value("preset", "kaldi"),
                              sqw_text_value("overrides", "n_mels=3\n\n n_fft=512\n"));
    return save(
        chain_of(STEPS(features, sum_of(STEPS(chain_of(NULL, 0), plain_conv(2, 3, 3, 1)), 0.5),
                       plain_conv(1, 3, 1, 1))));
}

static void a_file_that_is_cut_anywhere_is_refused(void **state)
{
    (void)state;
    require_cpu();
    const saved file = small_file();
    sqw_plan *plan;
    for (size_t size = 0; size < file.size; size++) {
        char *cut = memcpy(arena_array((int64_t)size + 1, 1), file.bytes, size);
        assert_refused(sqw_chain_read(cut, size, &plan), SQW_INVALID_VALUE,
                       size < 14 ? "not a saved chain" : "cut short");
        assert_null(plan);
    }
    assert_refused(sqw_chain_read(file.bytes, file.size - 1, &plan), SQW_INVALID_VALUE,
                   "steps[2] (sequence_conv)", "inside weight");
}

static void a_file_with_any_byte_altered_is_refused(void **state)
{
    (void)state;
    require_cpu();
    const saved file = small_file();
    sqw_plan *plan;
    for (size_t at = 0; at < file.size; at++) {
        const char original = file.bytes[at];
        file.bytes[at] = (char)(original ^ 1 << random_int(0, 7));
        describe_case("byte %zu", at);
        assert_int_not_equal(sqw_chain_read(file.bytes, file.size, &plan), SQW_OK);
        file.bytes[at] = original;
    }
    file.bytes[file.size - 128 - 12] ^= 1;
    assert_refused(sqw_chain_read(file.bytes, file.size, &plan), SQW_INVALID_VALUE,
                   "steps[1] (sum): branches[1] (sequence_conv): weight", "altered");
    file.bytes[strlen("seqwave_chain=")] = '2';
    assert_refused(sqw_chain_read(file.bytes, file.size, &plan), SQW_UNSUPPORTED, "version 2");
}

static void what_cannot_be_saved_or_found_is_named(void **state)
{
    (void)state;
    require_cpu();
    const sqw_tensor weight = sqw_dense(NULL, SQW_FLOAT32, SHAPE(1, 2, 2));
    size_t size;
    assert_refused(
        sqw_chain_write(chain_of(STEPS(PLAN("sequence_conv", sqw_array_value("weight", &weight)))),
                        NULL, 0, &size),
        SQW_INVALID_VALUE, "steps[0]", "weight");
    sqw_plan *plan;
    assert_refused(sqw_chain_load("no/such.chain", &plan), SQW_INVALID_VALUE,
                   "no/such.chain: No such file");
    assert_refused(sqw_chain_load(".", &plan), SQW_INVALID_VALUE, ".: ");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(every_operator_comes_back),
        TEST(random_networks_come_back),
        TEST(a_file_that_is_cut_anywhere_is_refused),
        TEST(a_file_with_any_byte_altered_is_refused),
        TEST(what_cannot_be_saved_or_found_is_named),
    };
    return RUN_TESTS(tests, argc, argv);
}
