#include "formats/ark.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

bool ark_is_specifier(const char *text)
{
    const size_t length = strspn(text, "abcfknprst,"); /* the letters of all Kaldi's options */
    if (text[length] != ':')
        return false;
    for (const char *word = text; word < text + length; word += strcspn(word, ",:") + 1)
        if (strcspn(word, ",:") == 3 && (!strncmp(word, "ark", 3) || !strncmp(word, "scp", 3)))
            return true;
    return false;
}

bool ark_parse_specifier(const char *text, char **ark, char **scp)
{
    const char *paths = strchr(text, ':') + 1, *comma = strchr(paths, ',');
    const bool is_alone = strncmp(text, "ark:", 4) == 0 && *paths && !comma;
    const bool has_scp = strncmp(text, "ark,scp:", 8) == 0 && comma && comma > paths && comma[1];
    if (!is_alone && !has_scp)
        return fail("-o is '%s'; an archive is ark:FILE or ark,scp:FILE,FILE", text);
    if (strchr(paths, '|'))
        return fail("-o is a command, and commands are not run; use ark:- and a pipe");
    *ark = format("%.*s", (int)strcspn(paths, ","), paths);
    *scp = has_scp ? format("%s", comma + 1) : NULL;
    return true;
}

bool ark_check(const sqw_tensor *array)
{
    if (array->dtype != SQW_FLOAT32 && array->dtype != SQW_FLOAT64)
        return fail("the result is %s, but an archive holds float32 or float64",
                    sqw_dtype_name(array->dtype));
    return array->shape[0] <= INT32_MAX ||
           fail("the result has %" PRId64 " rows; an archive's limit is %d", array->shape[0],
                INT32_MAX);
}

size_t ark_header(const sqw_tensor *array, char header[ARK_MAX_HEADER])
{
    const char token[] = {'\0', 'B', array->dtype == SQW_FLOAT64 ? 'D' : 'F',
                          array->rank == 1 ? 'V' : 'M', ' '};
    memcpy(header, token, sizeof token);
    size_t size = sizeof token;
    for (int32_t axis = 0; axis < (array->rank == 1 ? 1 : 2); axis++) {
        /* Kaldi refuses a matrix that has columns but no rows. */
        const int32_t length = array->shape[0] ? (int32_t)array->shape[axis] : 0;
        header[size++] = sizeof length;
        memcpy(header + size, &length, sizeof length);
        size += sizeof length;
    }
    return size;
}
