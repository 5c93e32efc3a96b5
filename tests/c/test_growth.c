/* What an earlier release wrote or passed keeps its meaning once a format or a struct has grown.
 * The formats here are the test's own, so that they can have several versions. */
#include "ops/option_table.h"
#include "ops/settings_text.h"
#include "support/support.h"

typedef struct settings {
    int64_t size, order;
    double dither;
} settings;

static const sqw_key keys[] = {
    {"size", offsetof(settings, size), SQW_KEY_INTEGER, .high = 99},
    {"dither", offsetof(settings, dither), SQW_KEY_REAL, .high = 9, .since = 2, .earlier = "0.5"},
    {"order", offsetof(settings, order), SQW_KEY_INTEGER, .high = 9, .since = 3, .earlier = "1"},
};
static const sqw_settings_format format = {3, COUNT(keys), keys, NULL};

static sqw_status load(const char *text, settings *loaded)
{
    uint64_t given;
    return sqw_read_settings_text(&format, loaded, text, true, &given);
}

static void settings_of_each_version_come_back_as_they_were(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        settings meaning;
    } cases[] = {
        {"version=1\nsize=7\n", {7, 1, 0.5}},
        {"version=2\nsize=7\ndither=2\n", {7, 1, 2}},
        {"version=3\nsize=7\ndither=0.5\norder=4\n", {7, 4, 0.5}},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        settings loaded = {0};
        assert_ok(load(cases[i].text, &loaded));
        assert_memory_equal(&loaded, &cases[i].meaning, sizeof loaded);
        char text[64];
        sqw_write_settings_text(&format, &loaded, &(sqw_writer){text, sizeof text, 0});
        assert_string_equal(text, cases[i].text);
    }
}

static void settings_need_every_key_of_their_own_version(void **state)
{
    (void)state;
    settings loaded = {0};
    assert_refused(load("version=2\nsize=7\n", &loaded), SQW_INVALID_VALUE, "lack dither");
    assert_refused(load("version=4\nsize=7\n", &loaded), SQW_INVALID_VALUE, "version 4", "3 and");
    assert_refused(load("version=0\nsize=7\n", &loaded), SQW_INVALID_VALUE, "version 0");
}

typedef struct options_type {
    size_t size;
    sqw_device device;
    int64_t first, later;
    const char *latest;
} options_type;

static void a_shorter_struct_gets_the_later_defaults(void **state)
{
    (void)state;
    static const sqw_option rows[] = {
        {SQW_OPTION(first, ""), SQW_INTEGER(0, 9), SQW_REQUIRED},
        {SQW_OPTION(later, ""), SQW_INTEGER(0, 9), SQW_DEFAULT(INTEGER, integer, 5)},
        {SQW_OPTION(latest, ""), SQW_TEXT, SQW_DEFAULT(TEXT, text, "usual")},
    };
    const sqw_option_table table = {rows, COUNT(rows), sizeof(options_type),
                                    SQW_SIZE_THROUGH(options_type, first)};
    options_type given = {offsetof(options_type, later), .first = 1, .later = 2}, read;
    assert_ok(sqw_options_from_struct(&table, &given, &read));
    assert_true(read.first == 1 && read.later == 5 && !strcmp(read.latest, "usual"));
    given.size = offsetof(options_type, latest);
    assert_ok(sqw_options_from_struct(&table, &given, &read));
    assert_true(read.first == 1 && read.later == 2 && !strcmp(read.latest, "usual"));

    const size_t wrong[] = {offsetof(options_type, first), given.size + 1, sizeof given + 8};
    for (int i = 0; i < COUNT(wrong); i++) {
        given.size = wrong[i];
        assert_refused(sqw_options_from_struct(&table, &given, &read), SQW_INVALID_VALUE, "size");
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(settings_of_each_version_come_back_as_they_were),
        TEST(settings_need_every_key_of_their_own_version),
        TEST(a_shorter_struct_gets_the_later_defaults),
    };
    return RUN_TESTS(tests, argc, argv);
}
