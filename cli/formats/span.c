#include "formats/span.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/report.h"

bool span_parse_time(const char *text, const char *name, uint64_t line, int64_t *time)
{
    char *end;
    const double seconds = strtod(text, &end);
    if (end == text || *end || strpbrk(text, "xX") ||
        !(seconds >= 0 && seconds <= SPAN_MAX_SECONDS))
        return fail("line %" PRIu64 " has the %s '%.80s'; it must be seconds such as 1.5, "
                    "from 0 to %d",
                    line, name, text, SPAN_MAX_SECONDS);
    *time = llround(seconds * NANOSECONDS);
    return true;
}

int64_t span_rounding(const char *text)
{
    const char *point = strchr(text, '.');
    int64_t unit = NANOSECONDS;
    for (size_t digits = point ? strspn(point + 1, "0123456789") : 0; digits && unit > 1; digits--)
        unit /= 10;
    return unit < NANOSECONDS / 100 ? unit : NANOSECONDS / 100;
}

int64_t span_sample_at(int64_t time, int64_t sample_rate)
{
    return time / NANOSECONDS * sample_rate +
           (time % NANOSECONDS * sample_rate + NANOSECONDS / 2) / NANOSECONDS;
}
