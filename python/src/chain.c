/* Chains and sums, and their saved form. */
#include "binding.h"

/* The steps are in a tuple, which keeps them alive. A scale makes it a sum. */
static PyObject *create_chain(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *steps;
    double scale = 1;
    if (!PyArg_ParseTuple(args, "O!|d", &PyTuple_Type, &steps, &scale))
        return NULL;
    const bool is_sum = PyTuple_Size(args) > 1;
    const int count = (int)Py_MIN(PyTuple_Size(steps), INT_MAX);
    sqw_plan **plans = PyMem_Calloc((size_t)count + 1, sizeof(sqw_plan *));
    if (!plans)
        return PyErr_NoMemory();
    int found = 0;
    while (found < count && to_plan(PyTuple_GetItem(steps, found), &plans[found]))
        found++;
    sqw_plan *plan = NULL;
    sqw_status status = SQW_OK;
    if (found == count)
        WITHOUT_GIL(status, is_sum ? sqw_sum_create(plans, count, scale, &plan)
                                   : sqw_chain_create(plans, count, &plan));
    PyMem_Free(plans);
    return found == count ? wrap_plan(status, plan) : NULL;
}

static PyObject *describe_rows(const sqw_tensor *rows)
{
    return rows->rank ? describe_tensor(rows) : Py_NewRef(Py_None);
}

static PyObject *describe_chain(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_plan *plan;
    if (!to_plan(capsule, &plan))
        return NULL;
    sqw_chain_info info = {.size = sizeof info};
    const sqw_status status = sqw_chain_describe(plan, &info);
    if (status)
        return raise_status(status);
    return Py_BuildValue("{sN sN sL sO}", "input", describe_rows(&info.input), "output",
                         describe_rows(&info.output), "latency", (long long)info.latency, "reduces",
                         sqw_plan_traits(plan) & SQW_REDUCES ? Py_True : Py_False);
}

/* An array is its type and shape, and a copy of its bytes. Pairs are bytes of int64. */
static PyObject *describe_value(const sqw_value *value)
{
    if (value->type == SQW_VALUE_ARRAY)
        return Py_BuildValue("NN", describe_tensor(value->array),
                             PyBytes_FromStringAndSize(value->array->data,
                                                       (Py_ssize_t)sqw_tensor_bytes(value->array)));
    if (value->type == SQW_VALUE_PAIRS)
        return PyBytes_FromStringAndSize((const char *)value->pairs,
                                         value->integer * (Py_ssize_t)sizeof(int64_t[2]));
    return describe_scalar(value);
}

static PyObject *describe_steps(const sqw_plan *plan)
{
    const sqw_operator_info *op = sqw_plan_operator(plan);
    PyObject *options = PyList_New(0), *steps = PyList_New(0);
    for (int i = 0; options && sqw_option_at(op, i); i++) {
        const char *key = sqw_option_at(op, i)->key;
        append_or_clear(&options,
                        Py_BuildValue("sN", key, describe_value(sqw_plan_option(plan, key))));
    }
    if (options && strcmp(op->name, "sum") == 0)
        append_or_clear(
            &options, Py_BuildValue("sN", "scale", describe_value(sqw_plan_option(plan, "scale"))));
    for (int i = 0; options && steps && sqw_chain_step(plan, i); i++)
        append_or_clear(&steps, describe_steps(sqw_chain_step(plan, i)));
    return Py_BuildValue("sNN", op->name, options, steps);
}

static PyObject *describe_plan(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_plan *plan;
    return to_plan(capsule, &plan) ? describe_steps(plan) : NULL;
}

static PyObject *write_chain(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_plan *plan;
    if (!to_plan(capsule, &plan))
        return NULL;
    size_t size;
    sqw_status status = sqw_chain_write(plan, NULL, 0, &size);
    PyObject *bytes =
        status ? raise_status(status) : PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!bytes)
        return NULL;
    char *data = PyBytes_AsString(bytes);
    WITHOUT_GIL(status, sqw_chain_write(plan, data, size, &size));
    if (status)
        Py_CLEAR(bytes);
    return status ? raise_status(status) : bytes;
}

static PyObject *read_chain(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes, &data, &size))
        return NULL;
    sqw_plan *plan;
    sqw_status status;
    WITHOUT_GIL(status, sqw_chain_read(data, (size_t)size, &plan));
    return wrap_plan(status, plan);
}

static PyObject *load_chain(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    sqw_plan *plan;
    sqw_status status;
    WITHOUT_GIL(status, sqw_chain_load(path, &plan));
    return wrap_plan(status, plan);
}

PyMethodDef chain_functions[] = {
    {"chain", create_chain, METH_VARARGS, NULL},
    {"describe_chain", describe_chain, METH_O, NULL},
    {"describe_plan", describe_plan, METH_O, NULL},
    {"write_chain", write_chain, METH_O, NULL},
    {"read_chain", read_chain, METH_O, NULL},
    {"load_chain", load_chain, METH_VARARGS, NULL},
    {0},
};
