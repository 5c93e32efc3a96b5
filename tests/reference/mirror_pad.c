#include "reference/mirror_pad.h"

/* Applies the definition's two mirrors until the index is inside. */
static int64_t mirrored(int64_t i, int64_t n, bool reflect)
{
    while (n > 1 && (i < 0 || i >= n)) {
        if (reflect)
            i = i < 0 ? -i : 2 * n - 2 - i;
        else
            i = i < 0 ? -i - 1 : 2 * n - 1 - i;
    }
    return n > 1 ? i : 0;
}

typedef struct listing {
    const sqw_mirror_pad_options *options;
    const sqw_tensor *input;
    int64_t *sources, count;
} listing;

/* Lists the padding of `n` indices of an axis. `first` numbers the first among all the indices of
 * this axis and the ones before it. */
static void list_axis(listing *list, int axis, int64_t first, int64_t n)
{
    const int64_t *pads = list->options->paddings[axis];
    const bool reflect = strcmp(list->options->mode, "reflect") == 0;
    for (int64_t i = -pads[0]; n > 0 && i < n + pads[1]; i++) {
        const int64_t source = first + mirrored(i, n, reflect);
        if (axis + 1 < list->input->rank) {
            const int64_t next = list->input->shape[axis + 1];
            list_axis(list, axis + 1, source * next, next);
        } else {
            if (list->sources)
                list->sources[list->count] = source;
            list->count++;
        }
    }
}

int64_t reference_pad_sources(const sqw_mirror_pad_options *options, const sqw_tensor *input,
                              int64_t *sources)
{
    listing list = {.options = options, .input = input};
    list.sources = sources;
    if (!input->offsets)
        list_axis(&list, 0, 0, input->shape[0]);
    else
        for (int64_t s = 0; s < input->sequences; s++)
            list_axis(&list, 0, input->offsets[s], input->offsets[s + 1] - input->offsets[s]);
    return list.count;
}
