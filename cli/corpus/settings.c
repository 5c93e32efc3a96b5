#include "corpus/settings.h"

#include <stdlib.h>

#include "base/memory.h"

char *settings_of(const sqw_plan *plan)
{
    size_t bytes = 0;
    sqw_features_settings(plan, NULL, 0, &bytes);
    char *text = zeroed(bytes);
    sqw_features_settings(plan, text, bytes, &bytes);
    return text;
}

bool settings_equivalent(const char *saved, const char *resolved)
{
    if (strcmp(saved, resolved) == 0)
        return true;
    sqw_features_options options = sqw_features_defaults();
    options.settings = saved;
    sqw_plan *plan;
    if (sqw_features_create(&options, &plan) != SQW_OK)
        return false;
    char *text = settings_of(plan);
    const bool same = strcmp(text, resolved) == 0;
    free(text);
    sqw_plan_destroy(plan);
    return same;
}

const char *settings_value(const char *resolved, const char *key)
{
    char *start = format("\n%s=", key);
    const char *found = strstr(resolved, start);
    const char *value = found ? found + strlen(start) : "";
    free(start);
    return value;
}
