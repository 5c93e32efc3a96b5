#include "ops/parameters.h"

#include "base/memory.h"

sqw_status sqw_keep_array(const char *name, sqw_tensor *own, const sqw_tensor *given)
{
    if (!given)
        return SQW_OK;
    SQW_TRY(sqw_check_host_array(name, given));
    SQW_TRY(sqw_check_shape(name, given, own));
    own->data = sqw_alloc(sqw_element_count(own), sqw_dtype_size(own->dtype));
    if (!own->data)
        return SQW_OUT_OF_MEMORY;
    sqw_copy_elements(own->data, given);
    return SQW_OK;
}

sqw_status sqw_check_divisible(const char *name, int64_t count, int64_t groups)
{
    if (count % groups)
        return sqw_invalid("groups is %" PRId64 ", but must divide the %" PRId64 " %s", groups,
                           count, name);
    return SQW_OK;
}
