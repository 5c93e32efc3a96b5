#include "ops/feature_settings.h"

#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/float_mode.h"
#include "base/memory.h"
#include "base/options.h"
#include "ops/transform.h"
#include "ops/window.h"
#include "seqwave/stft.h"

enum { FORMAT_VERSION = 1, LONGEST_WORD = 63 };

typedef enum key_kind { INTEGER, REAL, CHOICE, SWITCH, NUMBERS } key_kind;

typedef struct key {
    const char *name;
    size_t offset;
    key_kind kind;
    bool may_be_auto;
    double low, high;
    const char *const *choices;
    const char *none; /* the value that `none` stands for, if it is allowed */
} key;

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FIELD(field) .name = #field, .offset = offsetof(sqw_feature_settings, field)
#define INTEGER_KEY(field, from, to) FIELD(field), .kind = INTEGER, .low = (from), .high = (to)
#define REAL_KEY(field, from, to) FIELD(field), .kind = REAL, .low = (from), .high = (to)
#define CHOICE_KEY(field, names) FIELD(field), .kind = CHOICE, .choices = (names)
#define SWITCH_KEY(field) FIELD(field), .kind = SWITCH, .choices = NAMES("false", "true")
#define DERIVED .may_be_auto = true, .none = "auto"

/* Every real must survive being rounded to float32. */
static const key keys[] = {
    {INTEGER_KEY(sample_rate, 1, INT32_MAX)},
    {INTEGER_KEY(n_fft, 1, SQW_MAX_N_FFT), DERIVED},
    {INTEGER_KEY(win_length, 1, SQW_MAX_N_FFT), DERIVED},
    {INTEGER_KEY(hop_length, 1, INT32_MAX), DERIVED},
    {REAL_KEY(frame_length_ms, 1e-9, 1e9), .none = "0"},
    {REAL_KEY(frame_shift_ms, 1e-9, 1e9), .none = "0"},
    {CHOICE_KEY(window, sqw_window_names), .none = "rectangular"},
    {CHOICE_KEY(window_align, sqw_window_align_names)},
    {SWITCH_KEY(center), DERIVED},
    {CHOICE_KEY(pad_mode, sqw_pad_mode_names)},
    {FIELD(snip_edges), .kind = SWITCH, .choices = NAMES("false", "true", "none")},
    {SWITCH_KEY(drop_last_frame), .none = "false"},
    {INTEGER_KEY(pad_to, 1, 0x1p48), .none = "0"},
    {SWITCH_KEY(truncate), .none = "false"},
    {REAL_KEY(input_scale, -FLT_MAX, FLT_MAX)},
    {SWITCH_KEY(remove_dc), .none = "false"},
    {REAL_KEY(preemphasis, 0, 1), .none = "0"},
    {CHOICE_KEY(preemphasis_scope, NAMES("frame", "signal"))},
    {INTEGER_KEY(power, 1, 2)},
    {INTEGER_KEY(n_mels, 0, SQW_MAX_MELS), .none = "0"},
    {REAL_KEY(f_min, 0, FLT_MAX)},
    {REAL_KEY(f_max, -FLT_MAX, FLT_MAX), .none = "0"},
    {CHOICE_KEY(mel_scale, NAMES("slaney", "htk", "kaldi"))},
    {CHOICE_KEY(mel_norm, NAMES("none", "slaney"))},
    {CHOICE_KEY(bin_frequencies, NAMES("exact", "linspace"))},
    {CHOICE_KEY(log, NAMES("none", "ln", "log10", "db"))},
    {REAL_KEY(log_floor, 0, FLT_MAX), .none = "0"},
    {CHOICE_KEY(log_floor_mode, NAMES("max", "add"))},
    {REAL_KEY(log_shift, -FLT_MAX, FLT_MAX)},
    {REAL_KEY(log_scale, FLT_MIN, FLT_MAX)},
    {REAL_KEY(dynamic_range, FLT_MIN, FLT_MAX), .may_be_auto = true, .none = "inf"},
    {CHOICE_KEY(clip_norm, NAMES("none", "per_bin"))},
    {REAL_KEY(clip_norm_epsilon, FLT_MIN, FLT_MAX)},
    {SWITCH_KEY(time_major)},
    {CHOICE_KEY(dtype, NAMES("float16", "bfloat16", "float32", "float64"))},
    {FIELD(filterbank), .kind = NUMBERS},
};

enum { KEY_COUNT = SQW_COUNT(keys) };

static int key_at(size_t offset)
{
    int index = 0;
    while (keys[index].offset != offset)
        index++;
    return index;
}

#define KEY_OF(field) key_at(offsetof(sqw_feature_settings, field))

/* Part of a line, without the blanks around it. */
typedef struct slice {
    const char *start, *end;
} slice;

static const char cut_mark[] = "...";

typedef struct word {
    char text[LONGEST_WORD + sizeof cut_mark];
} word;

static slice trimmed(const char *start, const char *end)
{
    while (start < end && strchr(" \t\r", *start))
        start++;
    while (end > start && strchr(" \t\r", end[-1]))
        end--;
    return (slice){start, end};
}

/* One that is too long ends in dots, and so matches no name and no number. */
static word word_of(slice part)
{
    word copy = {""};
    const int64_t length = part.end - part.start;
    memcpy(copy.text, part.start, (size_t)sqw_min(length, LONGEST_WORD));
    if (length > LONGEST_WORD)
        memcpy(copy.text + LONGEST_WORD, cut_mark, sizeof cut_mark);
    return copy;
}

static sqw_status check_not_cut(const char *name, const char *text)
{
    if (strlen(text) == LONGEST_WORD + strlen(cut_mark))
        return sqw_invalid("%s is \"%s\", but a number may have at most %d characters", name, text,
                           LONGEST_WORD);
    return SQW_OK;
}

static sqw_status parse_real(const char *name, const char *text, double *value)
{
    SQW_TRY(check_not_cut(name, text));
    char *end;
    *value = strtod(text, &end);
    if (end == text || *end)
        return sqw_fail(SQW_INVALID_TYPE, "%s is \"%s\", but must be a number", name, text);
    return SQW_OK;
}

static sqw_status parse_integer(const char *name, const char *text, int64_t *value)
{
    SQW_TRY(check_not_cut(name, text));
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    const size_t zeros = *end == '.' ? 1 + strspn(end + 1, "0") : 0; /* as in librosa's power=2.0 */
    if (end == text || end[zeros])
        return sqw_fail(SQW_INVALID_TYPE, "%s is \"%s\", but must be an integer", name, text);
    if (errno)
        return sqw_invalid("%s is %s, which does not fit in 64 bits", name, text);
    return SQW_OK;
}

sqw_status sqw_resize_numbers(sqw_numbers *numbers, int64_t count)
{
    sqw_free(numbers->values);
    *numbers = (sqw_numbers){count ? sqw_alloc(count, sizeof(double)) : NULL, count};
    return count && !numbers->values ? SQW_OUT_OF_MEMORY : SQW_OK;
}

static sqw_status parse_numbers(const char *name, slice list, int64_t limit, sqw_numbers *numbers)
{
    int64_t count = 1;
    for (const char *c = list.start; c < list.end; c++)
        count += *c == ',';
    if (count > limit)
        return sqw_invalid("%s has %" PRId64 " values, but may have at most %" PRId64, name, count,
                           limit);
    SQW_TRY(sqw_resize_numbers(numbers, count));
    for (int64_t i = 0; i < count; i++) {
        const char *comma = memchr(list.start, ',', (size_t)(list.end - list.start));
        const slice item = trimmed(list.start, comma ? comma : list.end);
        SQW_TRY(parse_real(name, word_of(item).text, &numbers->values[i]));
        list.start = comma ? comma + 1 : list.end;
    }
    return SQW_OK;
}

static sqw_status set_scalar(const key *k, void *field, const char *text)
{
    const bool is_none = k->none && sqw_same_word(text, "none");
    if (is_none)
        text = k->none;
    const bool is_auto = k->may_be_auto && sqw_same_word(text, "auto");

    if (k->kind == REAL) {
        double *value = field;
        SQW_TRY(parse_real(k->name, is_auto ? "nan" : text, value));
        if (!is_none && !is_auto && !(*value >= k->low && *value <= k->high))
            return sqw_invalid("%s is %s, but must be from %g to %g", k->name, text, k->low,
                               k->high);
        if (*value != 0 && fabs(*value) < FLT_TRUE_MIN)
            return sqw_invalid("%s is %s, which would round to 0 in float32", k->name, text);
        return SQW_OK;
    }
    int64_t *value = field;
    if (is_auto) {
        *value = SQW_AUTO;
    } else if (k->kind == SWITCH && (!strcmp(text, "0") || !strcmp(text, "1"))) {
        *value = *text - '0';
    } else if (k->choices) {
        int index;
        if (sqw_choose(k->name, text, k->choices, &index) != SQW_OK)
            return k->kind == SWITCH ? SQW_INVALID_TYPE : SQW_INVALID_VALUE;
        *value = index;
    } else {
        SQW_TRY(parse_integer(k->name, text, value));
        if (!is_none)
            SQW_TRY(sqw_check_range(k->name, *value, (int64_t)k->low, (int64_t)k->high));
    }
    return SQW_OK;
}

static sqw_status set_value(sqw_feature_settings *settings, const key *k, slice value)
{
    void *field = (char *)settings + k->offset;
    const word text = word_of(value);
    if (k->kind == NUMBERS)
        return sqw_same_word(text.text, "none")
                   ? sqw_resize_numbers(field, 0)
                   : parse_numbers(k->name, value, SQW_MAX_FILTERBANK_VALUES, field);
    if (k == &keys[KEY_OF(window)]) { /* a name, or the values themselves */
        if (text.text[0] && strchr("+-.0123456789", text.text[0]))
            return parse_numbers(k->name, value, SQW_MAX_N_FFT, &settings->window_values);
        SQW_TRY(sqw_resize_numbers(&settings->window_values, 0));
    }
    return set_scalar(k, field, text.text);
}

static sqw_status find_key(const char *name, int *index)
{
    const char *names[KEY_COUNT + 1] = {0};
    for (int i = 0; i < KEY_COUNT; i++)
        names[i] = keys[i].name;
    return sqw_choose("an option's name", name, names, index);
}

static sqw_status check_version(const char *name, const char *value)
{
    if (!sqw_same_word(name, "version"))
        return sqw_invalid("saved settings start with \"%s\", but must start with version=", name);
    int64_t version;
    SQW_TRY(parse_integer("the settings' version", value, &version));
    if (version != FORMAT_VERSION)
        return sqw_invalid("the settings have version %" PRId64
                           ", but this release reads version %d",
                           version, FORMAT_VERSION);
    return SQW_OK;
}

static sqw_status read_lines(sqw_feature_settings *settings, const char *text, bool saved)
{
    bool given[KEY_COUNT] = {false}, wants_version = saved;
    for (const char *end; *text; text = *end ? end + 1 : end) {
        end = text + strcspn(text, "\n");
        const slice line = trimmed(text, end);
        if (line.start == line.end || *line.start == '#')
            continue;
        const char *equals = memchr(line.start, '=', (size_t)(line.end - line.start));
        if (!equals)
            return sqw_invalid("the setting \"%s\" must have the form key=value",
                               word_of(line).text);
        const word name = word_of(trimmed(line.start, equals));
        const slice value = trimmed(equals + 1, line.end);
        if (wants_version) {
            SQW_TRY(check_version(name.text, word_of(value).text));
            wants_version = false;
            continue;
        }
        int index;
        SQW_TRY(find_key(name.text, &index));
        if (saved && !*end && memchr(value.start, ',', (size_t)(value.end - value.start)))
            return sqw_invalid("the saved settings stop inside %s; were they cut short?",
                               name.text);
        SQW_TRY(set_value(settings, &keys[index], value));
        given[index] = true;
    }
    /* A duration replaces a number of samples that was only inherited. */
    if (given[KEY_OF(frame_length_ms)] && !given[KEY_OF(win_length)] && settings->frame_length_ms)
        settings->win_length = SQW_AUTO;
    if (given[KEY_OF(frame_shift_ms)] && !given[KEY_OF(hop_length)] && settings->frame_shift_ms)
        settings->hop_length = SQW_AUTO;
    for (int i = 0; saved && i < KEY_COUNT; i++)
        if (!given[i])
            return sqw_invalid("the saved settings lack %s; were they cut short?",
                               wants_version ? "a version" : keys[i].name);
    return SQW_OK;
}

/* strtod and printf follow the thread's locale and the C library's own idea of the rounding mode,
 * which on x86 is not the one that arithmetic uses. Settings must follow neither. */
typedef struct number_format {
    locale_t locale;
    int rounding;
} number_format;

static sqw_status enter_plain_numbers(number_format *previous)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return sqw_fail(SQW_OUT_OF_MEMORY, "cannot allocate the C locale");
    *previous = (number_format){uselocale(plain), fegetround()};
    (void)fesetround(FE_TONEAREST);
    return SQW_OK;
}

/* Runs inside the library's floating-point mode, which is put back afterwards. */
static void leave_plain_numbers(number_format previous)
{
    const uint64_t mode = sqw_enter_float_mode();
    (void)fesetround(previous.rounding);
    sqw_leave_float_mode(mode);
    freelocale(uselocale(previous.locale));
}

sqw_status sqw_read_settings(sqw_feature_settings *settings, const char *text, bool saved)
{
    if (strnlen(text, SQW_MAX_SETTINGS_BYTES + 1) > SQW_MAX_SETTINGS_BYTES)
        return sqw_invalid("the settings are longer than the limit of %d bytes",
                           SQW_MAX_SETTINGS_BYTES);
    const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        text += strlen(byte_order_mark);
    number_format previous;
    SQW_TRY(enter_plain_numbers(&previous));
    const sqw_status status = read_lines(settings, text, saved);
    leave_plain_numbers(previous);
    return status;
}

/* Counts what it is given, and with `text` writes it too. */
typedef struct writer {
    char *text;
    size_t used;
} writer;

static void write_text(writer *out, const char *text)
{
    if (out->text)
        memcpy(out->text + out->used, text, strlen(text) + 1);
    out->used += strlen(text);
}

/* With no more digits than it takes to read back exactly. */
static word real_text(double value)
{
    word number;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if (strtod(number.text, NULL) == value)
            break;
    }
    return number;
}

static void write_numbers(writer *out, sqw_numbers numbers)
{
    for (int64_t i = 0; i < numbers.count; i++) {
        write_text(out, i ? "," : "");
        write_text(out, real_text(numbers.values[i]).text);
    }
    write_text(out, numbers.count ? "" : "none");
}

static void write_value(writer *out, const sqw_feature_settings *settings, const key *k)
{
    const void *field = (const char *)settings + k->offset;
    if (k->kind == NUMBERS) {
        write_numbers(out, *(const sqw_numbers *)field);
    } else if (k == &keys[KEY_OF(window)] && settings->window_values.count) {
        write_numbers(out, settings->window_values);
    } else if (k->choices) {
        write_text(out, k->choices[*(const int64_t *)field]);
    } else {
        const double value =
            k->kind == REAL ? *(const double *)field : (double)*(const int64_t *)field;
        write_text(out, value < k->low || value > k->high ? "none" : real_text(value).text);
    }
}

static void write_all(writer *out, const sqw_feature_settings *settings)
{
    write_text(out, "version=");
    write_text(out, real_text(FORMAT_VERSION).text);
    for (const key *k = keys; k < keys + KEY_COUNT; k++) {
        write_text(out, "\n");
        write_text(out, k->name);
        write_text(out, "=");
        write_value(out, settings, k);
    }
    write_text(out, "\n");
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the writer
sqw_status sqw_write_settings(const sqw_feature_settings *settings, char *text, size_t capacity,
                              size_t *needed)
{
    number_format previous;
    SQW_TRY(enter_plain_numbers(&previous));
    writer count = {NULL, 0};
    write_all(&count, settings);
    *needed = count.used + 1;
    if (text && capacity >= *needed)
        write_all(&(writer){text, 0}, settings);
    leave_plain_numbers(previous);
    if (text && capacity < *needed)
        return sqw_invalid("capacity is %zu, but the settings need %zu bytes", capacity, *needed);
    return SQW_OK;
}

void sqw_release_settings(sqw_feature_settings *settings)
{
    sqw_free(settings->window_values.values);
    sqw_free(settings->filterbank.values);
}
