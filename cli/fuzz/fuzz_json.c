/* Any line can be parsed safely, and any file name survives being written and read. */
#include "formats/json.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(zeroed(size + 1), data, size);
    json_object object = {0};
    if (json_parse(text, &object))
        require(strlen(json_string(&object, "input")) <= 2 * size);

    buffer line = {0};
    json_put_string(&line, "input", text);
    json_end(&line);
    require(strchr(line.data, '\n') == line.data + line.size - 1);
    require(json_parse(line.data, &object) && strcmp(json_string(&object, "input"), text) == 0);

    buffer_free(&line);
    buffer_free(&object.strings);
    free(text);
    return 0;
}
