/* Streamers. They are not thread-safe, so the class Stream holds a lock around each call. */
#include "binding.h"

#define STREAMER_CAPSULE "seqwave.streamer" /* its context is the plan, which must outlive it */

static int to_streamer(PyObject *object, void *streamer)
{
    *(sqw_streamer **)streamer = PyCapsule_GetPointer(object, STREAMER_CAPSULE);
    return *(sqw_streamer **)streamer != NULL;
}

static void destroy_streamer(PyObject *capsule)
{
    sqw_streamer_destroy(PyCapsule_GetPointer(capsule, STREAMER_CAPSULE));
    Py_DecRef(PyCapsule_GetContext(capsule));
}

static PyObject *wrap_streamer(sqw_streamer *streamer, PyObject *plan_capsule)
{
    PyObject *capsule = PyCapsule_New(streamer, STREAMER_CAPSULE, destroy_streamer);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(plan_capsule));
    else
        sqw_streamer_destroy(streamer);
    return capsule;
}

const sqw_tensor *stand_in_chunk(const sqw_plan *plan)
{
    static const sqw_tensor one_channel = {.dtype = SQW_FLOAT32, .rank = 2, .shape = {0, 1}};
    return sqw_plan_traits(plan) & SQW_ANY_WIDTH ? &one_channel : NULL;
}

static PyObject *create_streamer(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *plan_capsule;
    const sqw_plan *plan;
    const sqw_tensor *chunk = NULL;
    if (!PyArg_ParseTuple(args, "O|O&", &plan_capsule, to_tensor, &chunk) ||
        !to_plan(plan_capsule, &plan))
        return NULL;
    if (!chunk)
        chunk = stand_in_chunk(plan);
    sqw_streamer *streamer;
    const sqw_status status = chunk ? sqw_streamer_create_like(plan, chunk, &streamer)
                                    : sqw_streamer_create(plan, &streamer);
    if (status)
        return raise_status(status);
    return wrap_streamer(streamer, plan_capsule);
}

static PyObject *create_multipass_streamer(PyObject *Py_UNUSED(module), PyObject *plan_capsule)
{
    const sqw_plan *plan;
    if (!to_plan(plan_capsule, &plan))
        return NULL;
    sqw_streamer *streamer;
    int passes;
    const sqw_status status = sqw_streamer_create_multipass(plan, &streamer, &passes);
    return status ? raise_status(status)
                  : Py_BuildValue("Ni", wrap_streamer(streamer, plan_capsule), passes);
}

static PyObject *push_shape(PyObject *Py_UNUSED(module), PyObject *args)
{
    sqw_streamer *streamer;
    const sqw_tensor *chunk;
    if (!PyArg_ParseTuple(args, "O&O&", to_streamer, &streamer, to_tensor, &chunk))
        return NULL;
    sqw_tensor output;
    const sqw_status status = sqw_streamer_push_shape(streamer, chunk, &output);
    return status ? raise_status(status) : describe_tensor(&output);
}

static PyObject *flush_shape(PyObject *Py_UNUSED(module), PyObject *args)
{
    sqw_streamer *streamer;
    int64_t length;
    if (!PyArg_ParseTuple(args, "O&O&", to_streamer, &streamer, to_integer, &length))
        return NULL;
    sqw_tensor output;
    const sqw_status status = sqw_streamer_flush_shape(streamer, length, &output);
    return status ? raise_status(status) : describe_tensor(&output);
}

static PyObject *push(PyObject *Py_UNUSED(module), PyObject *args)
{
    sqw_streamer *streamer;
    const sqw_tensor *chunk, *output;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_streamer, &streamer, to_tensor, &chunk,
                          to_written_tensor, &output))
        return NULL;
    int64_t rows;
    sqw_status status;
    WITHOUT_GIL(status, sqw_streamer_push(streamer, chunk, output, &rows));
    return none_or_raise(status);
}

static PyObject *flush(PyObject *Py_UNUSED(module), PyObject *args)
{
    sqw_streamer *streamer;
    int64_t length, rows;
    const sqw_tensor *output;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_streamer, &streamer, to_integer, &length,
                          to_written_tensor, &output))
        return NULL;
    sqw_status status;
    WITHOUT_GIL(status, sqw_streamer_flush(streamer, length, output, &rows));
    return none_or_raise(status);
}

static PyObject *reset(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    sqw_streamer *streamer;
    if (!to_streamer(capsule, &streamer))
        return NULL;
    sqw_streamer_reset(streamer);
    Py_RETURN_NONE;
}

PyMethodDef streamer_functions[] = {
    {"streamer", create_streamer, METH_VARARGS, NULL},
    {"multipass_streamer", create_multipass_streamer, METH_O, NULL},
    {"push_shape", push_shape, METH_VARARGS, NULL},
    {"flush_shape", flush_shape, METH_VARARGS, NULL},
    {"push", push, METH_VARARGS, NULL},
    {"flush", flush, METH_VARARGS, NULL},
    {"reset", reset, METH_O, NULL},
    {0},
};
