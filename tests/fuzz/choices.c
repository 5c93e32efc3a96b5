#include "choices.h"

enum { MOST_ELEMENTS = 20000, MOST_BYTES = 1 << 20 };

static const uint8_t *next_byte;
static size_t bytes_left;

/* Too large a request must come back to the library as NULL, as it would from malloc. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=16";
}

void start_choices(const uint8_t *data, size_t size)
{
    release_all();
    seed_random(0);
    next_byte = data;
    bytes_left = size;
}

int choose(int count)
{
    if (!bytes_left)
        return 0;
    bytes_left--;
    return *next_byte++ % count;
}

bool rarely(void)
{
    return choose(64) == 42;
}

static int64_t choose_extreme(void)
{
    static const int powers[] = {1, 21, 31, 32, 40, 55, 56, 62, 63};
    uint64_t value = UINT64_C(1) << CHOOSE_FROM(powers);
    value += (uint64_t)(choose(5) - 2);
    return (int64_t)(choose(4) ? value : -value);
}

int64_t choose_size(int low, int high)
{
    return choose_like(low + choose(high - low + 1));
}

int64_t choose_like(int64_t usual)
{
    return rarely() ? choose_extreme() : usual;
}

sqw_dtype choose_dtype(sqw_dtype usual)
{
    return rarely() ? (sqw_dtype)choose(17) : usual;
}

static void choose_strides(sqw_tensor *tensor)
{
    const bool reversed = choose(2);
    uint64_t extent = 1;
    for (int i = 0; i < tensor->rank; i++) {
        const int axis = reversed ? i : tensor->rank - 1 - i;
        extent += choose(4) == 1;
        tensor->strides[axis] = choose_like((int64_t)(choose(8) == 1 ? -extent : extent));
        extent *= (uint64_t)tensor->shape[axis];
    }
}

static void give_data(sqw_tensor *tensor)
{
    static char anchor;
    tensor->data = NULL;
    sqw_tensor dense = sqw_ragged(*tensor, 0, NULL);
    if (sqw_tensor_check(&dense) != SQW_OK || element_count(tensor) > MOST_ELEMENTS)
        return;
    int64_t origin;
    const int64_t bytes = span_bytes(tensor, &origin);
    if (bytes > MOST_BYTES)
        return;
    tensor->data = bytes ? (char *)arena_array(bytes, 1) + origin : &anchor;
    fill_random(tensor);
    if (bytes && rarely())
        memset(tensor->data, choose(256), sqw_dtype_size(tensor->dtype));
}

sqw_tensor *choose_tensor(sqw_tensor model)
{
    sqw_tensor *tensor = view_of(model);
    if (rarely()) {
        tensor->dtype = choose_dtype(tensor->dtype);
        tensor->rank = choose(SQW_MAX_RANK + 2);
        for (int axis = 0; axis < SQW_MAX_RANK; axis++)
            tensor->shape[axis] = choose(2) ? choose_size(0, 3) : tensor->shape[axis];
    }
    if (tensor->rank <= SQW_MAX_RANK)
        choose_strides(tensor);
    give_data(tensor);
    return tensor;
}

sqw_tensor *choose_batch(sqw_tensor model)
{
    if (choose(2)) {
        const int sequences = choose(6);
        int64_t *offsets = arena_array(sequences + 1, sizeof *offsets);
        for (int s = 1; s < sequences; s++) {
            const uint64_t before = (uint64_t)offsets[s - 1];
            const uint64_t rest = (uint64_t)model.shape[0] - before;
            offsets[s] = choose_like((int64_t)(before + rest / 16 * (uint64_t)choose(17)));
        }
        offsets[sequences] = choose_like(model.shape[0]);
        model = sqw_ragged(model, sequences, offsets);
    }
    return choose_tensor(model);
}
