/* The module seqwave._core, its exceptions, and what the library runs on. */
#include "binding.h"

PyObject *raise_status(sqw_status status)
{
    PyObject *const exceptions[] = {
        [SQW_INVALID_VALUE] = PyExc_ValueError,  [SQW_INVALID_TYPE] = PyExc_TypeError,
        [SQW_OUT_OF_MEMORY] = PyExc_MemoryError, [SQW_UNSUPPORTED] = PyExc_NotImplementedError,
        [SQW_DEVICE_ERROR] = PyExc_RuntimeError,
    };
    /* Unlike PyErr_SetString, "%s" accepts a message that was cut inside a UTF-8 character. */
    return PyErr_Format(exceptions[status], "%s", sqw_last_error());
}

PyObject *none_or_raise(sqw_status status)
{
    return status ? raise_status(status) : Py_NewRef(Py_None);
}

void append_or_clear(PyObject **list, PyObject *item)
{
    if (!item || PyList_Append(*list, item))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

int to_integer(PyObject *object, void *integer)
{
    *(int64_t *)integer = object == Py_None ? SQW_AUTO : PyLong_AsLongLong(object);
    return !PyErr_Occurred();
}

int to_address(PyObject *object, void *address)
{
    *(void **)address = PyLong_AsVoidPtr(object);
    return !PyErr_Occurred();
}

static PyObject *get_isa(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    const char *name;
    const sqw_status status = sqw_get_isa(&name);
    return status ? raise_status(status) : PyUnicode_FromString(name);
}

static PyObject *set_isa(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name;
    return PyArg_ParseTuple(args, "z", &name) ? none_or_raise(sqw_set_isa(name)) : NULL;
}

static PyObject *get_num_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyLong_FromLong(sqw_get_num_threads());
}

static PyObject *set_num_threads(PyObject *Py_UNUSED(module), PyObject *args)
{
    int64_t threads;
    if (!PyArg_ParseTuple(args, "O&", to_integer, &threads))
        return NULL;
    if (threads < INT_MIN || threads > INT_MAX)
        return PyErr_Format(PyExc_ValueError, "threads is %lld, but must be from 0 to %d",
                            (long long)threads, SQW_MAX_THREADS);
    return none_or_raise(sqw_set_num_threads((int)threads));
}

static PyMethodDef runtime_functions[] = {
    {"get_isa", get_isa, METH_NOARGS, NULL},
    {"set_isa", set_isa, METH_VARARGS, NULL},
    {"get_num_threads", get_num_threads, METH_NOARGS, NULL},
    {"set_num_threads", set_num_threads, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "seqwave._core",
    .m_methods = runtime_functions,
};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddFunctions(module, tensor_functions) ||
                   PyModule_AddFunctions(module, create_functions) ||
                   PyModule_AddFunctions(module, plan_functions) ||
                   PyModule_AddFunctions(module, container_functions) ||
                   PyModule_AddFunctions(module, chain_functions) ||
                   PyModule_AddFunctions(module, streamer_functions) ||
                   PyModule_AddFunctions(module, thread_functions) ||
                   PyModule_AddFunctions(module, stream_pool_functions) ||
                   PyModule_AddIntConstant(module, "FIXED_SIZE", SQW_FIXED_SIZE) ||
                   PyModule_AddIntConstant(module, "SEQUENCE_COUNT", SQW_SEQUENCE_COUNT) ||
                   PyModule_AddIntConstant(module, "MAX_CHAIN_STEPS", SQW_MAX_CHAIN_STEPS) ||
                   PyModule_AddStringConstant(module, "VERSION", sqw_version()) ||
                   PyModule_AddObjectRef(module, "HAS_CUDA", sqw_has_cuda() ? Py_True : Py_False)))
        Py_CLEAR(module);
    return module;
}
