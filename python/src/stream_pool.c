/* Pools of streams. They are not thread-safe, so the class StreamPool holds a lock around each
 * call. */
#include "binding.h"

#define POOL_CAPSULE "seqwave.stream_pool" /* its context is the plan, which must outlive it */

static int to_pool(PyObject *object, void *pool)
{
    *(sqw_stream_pool **)pool = PyCapsule_GetPointer(object, POOL_CAPSULE);
    return *(sqw_stream_pool **)pool != NULL;
}

static void destroy_pool(PyObject *capsule)
{
    sqw_stream_pool_destroy(PyCapsule_GetPointer(capsule, POOL_CAPSULE));
    Py_DecRef(PyCapsule_GetContext(capsule));
}

static PyObject *create_pool(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *plan_capsule;
    const sqw_plan *plan;
    int64_t streams;
    const sqw_tensor *like = NULL;
    if (!PyArg_ParseTuple(args, "OO&|O&", &plan_capsule, to_integer, &streams, to_tensor, &like) ||
        !to_plan(plan_capsule, &plan))
        return NULL;
    sqw_stream_pool *pool;
    const sqw_status status =
        sqw_stream_pool_create(plan, streams, like ? like : stand_in_chunk(plan), &pool);
    if (status)
        return raise_status(status);
    PyObject *capsule = PyCapsule_New(pool, POOL_CAPSULE, destroy_pool);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(plan_capsule));
    else
        sqw_stream_pool_destroy(pool);
    return capsule;
}

static PyObject *push_shape(PyObject *Py_UNUSED(module), PyObject *args)
{
    sqw_stream_pool *pool;
    const sqw_tensor *chunks;
    if (!PyArg_ParseTuple(args, "O&O&", to_pool, &pool, to_tensor, &chunks))
        return NULL;
    sqw_tensor output;
    const sqw_status status = sqw_stream_pool_push_shape(pool, chunks, &output);
    return status ? raise_status(status) : describe_tensor(&output);
}

static PyObject *push(PyObject *Py_UNUSED(module), PyObject *args)
{
    sqw_stream_pool *pool;
    const sqw_tensor *chunks, *output;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_pool, &pool, to_tensor, &chunks, to_written_tensor,
                          &output))
        return NULL;
    PyObject *bytes =
        PyBytes_FromStringAndSize(NULL, (Py_ssize_t)((chunks->sequences + 1) * sizeof(int64_t)));
    if (!bytes)
        return NULL;
    void *offsets = PyBytes_AsString(bytes);
    sqw_status status;
    WITHOUT_GIL(status, sqw_stream_pool_push(pool, chunks, output, offsets));
    if (status)
        Py_CLEAR(bytes);
    return status ? raise_status(status) : bytes;
}

static PyObject *flush_shape(PyObject *Py_UNUSED(module), PyObject *args)
{
    sqw_stream_pool *pool;
    int64_t stream, length;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_pool, &pool, to_integer, &stream, to_integer, &length))
        return NULL;
    sqw_tensor output;
    const sqw_status status = sqw_stream_pool_flush_shape(pool, stream, length, &output);
    return status ? raise_status(status) : describe_tensor(&output);
}

static PyObject *flush(PyObject *Py_UNUSED(module), PyObject *args)
{
    sqw_stream_pool *pool;
    int64_t stream, length, rows;
    const sqw_tensor *output;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", to_pool, &pool, to_integer, &stream, to_integer,
                          &length, to_written_tensor, &output))
        return NULL;
    sqw_status status;
    WITHOUT_GIL(status, sqw_stream_pool_flush(pool, stream, length, output, &rows));
    return none_or_raise(status);
}

static PyObject *reset(PyObject *Py_UNUSED(module), PyObject *args)
{
    sqw_stream_pool *pool;
    int64_t stream;
    if (!PyArg_ParseTuple(args, "O&O&", to_pool, &pool, to_integer, &stream))
        return NULL;
    return none_or_raise(sqw_stream_pool_reset(pool, stream));
}

PyMethodDef stream_pool_functions[] = {
    {"stream_pool", create_pool, METH_VARARGS, NULL},
    {"pool_push_shape", push_shape, METH_VARARGS, NULL},
    {"pool_push", push, METH_VARARGS, NULL},
    {"pool_flush_shape", flush_shape, METH_VARARGS, NULL},
    {"pool_flush", flush, METH_VARARGS, NULL},
    {"pool_reset", reset, METH_VARARGS, NULL},
    {0},
};
