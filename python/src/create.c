/* Hands the operators' tables to Python, and makes a plan from an operator's name. */
#include "binding.h"

static const char *const type_names[] = {
    [SQW_VALUE_NONE] = "none",   [SQW_VALUE_INTEGER] = "integer", [SQW_VALUE_REAL] = "real",
    [SQW_VALUE_BOOL] = "bool",   [SQW_VALUE_TEXT] = "text",       [SQW_VALUE_DTYPE] = "dtype",
    [SQW_VALUE_PAIRS] = "pairs", [SQW_VALUE_ARRAY] = "array",
};

static PyObject *has_flag(uint32_t flags, uint32_t flag)
{
    return flags & flag ? Py_True : Py_False;
}

PyObject *describe_scalar(const sqw_value *value)
{
    switch (value->type) {
    case SQW_VALUE_INTEGER:
        return PyLong_FromLongLong(value->integer);
    case SQW_VALUE_REAL:
        return PyFloat_FromDouble(value->real);
    case SQW_VALUE_BOOL:
        return PyBool_FromLong(value->integer != 0);
    case SQW_VALUE_TEXT:
        return Py_BuildValue("z", value->text);
    case SQW_VALUE_DTYPE:
        return PyUnicode_FromString(sqw_dtype_name((sqw_dtype)value->integer));
    default:
        Py_RETURN_NONE;
    }
}

static PyObject *describe_option(const sqw_option_info *option)
{
    const uint32_t flags = option->flags;
    return Py_BuildValue(
        "{ss ss ss sN ss sO sO sO sO}", "key", option->key, "help", option->help, "type",
        type_names[option->type], "default", describe_scalar(&option->default_value), "role",
        option->role ? option->role : option->key, "required", has_flag(flags, SQW_OPTION_REQUIRED),
        "nullable", has_flag(flags, SQW_OPTION_NULLABLE), "per_run",
        has_flag(flags, SQW_OPTION_PER_RUN), "has_gradient",
        has_flag(flags, SQW_OPTION_HAS_GRADIENT));
}

static PyObject *describe_operator(const sqw_operator_info *op)
{
    PyObject *options = PyList_New(0);
    for (int i = 0; options && sqw_option_at(op, i); i++)
        append_or_clear(&options, describe_option(sqw_option_at(op, i)));
    return Py_BuildValue("{ss ss sN sO sO sO sO}", "name", op->name, "summary", op->summary,
                         "options", options, "is_linear", has_flag(op->traits, SQW_IS_LINEAR),
                         "any_length", has_flag(op->traits, SQW_ANY_LENGTH), "reduces",
                         has_flag(op->traits, SQW_REDUCES), "any_dtype",
                         has_flag(op->traits, SQW_ANY_DTYPE));
}

static PyObject *operators(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    PyObject *tables = PyList_New(0);
    for (int i = 0; tables && sqw_operator_at(i); i++)
        append_or_clear(&tables, describe_operator(sqw_operator_at(i)));
    return tables;
}

static bool is_dtype_option(const sqw_operator_info *op, const char *key)
{
    for (int i = 0; sqw_option_at(op, i); i++)
        if (!strcmp(sqw_option_at(op, i)->key, key))
            return sqw_option_at(op, i)->type == SQW_VALUE_DTYPE;
    return false;
}

/* The caller frees value->pairs, even after a failure. */
static bool read_pairs(PyObject *tuple, sqw_value *value)
{
    const Py_ssize_t count = PyTuple_Size(tuple);
    int64_t *pairs = PyMem_Calloc((size_t)count, 2 * sizeof *pairs);
    if (!pairs) {
        PyErr_NoMemory();
        return false;
    }
    value->pairs = pairs;
    value->integer = count;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "O&O&", to_integer, &pairs[2 * i],
                              to_integer, &pairs[2 * i + 1]))
            return false;
    return true;
}

/* The Python type decides the value's type, and the library checks that against the table. */
static bool read_value(const sqw_operator_info *op, PyObject *key, PyObject *object,
                       sqw_value *value)
{
    value->key = PyUnicode_AsUTF8AndSize(key, NULL);
    if (!value->key)
        return false;
    if (object == Py_None) {
        value->type = SQW_VALUE_NONE;
    } else if (is_dtype_option(op, value->key)) {
        sqw_dtype dtype = SQW_FLOAT32;
        to_dtype(object, &dtype);
        value->type = SQW_VALUE_DTYPE;
        value->integer = dtype;
    } else if (PyLong_Check(object)) {
        value->type = PyBool_Check(object) ? SQW_VALUE_BOOL : SQW_VALUE_INTEGER;
        value->integer = PyLong_AsLongLong(object);
    } else if (PyFloat_Check(object)) {
        value->type = SQW_VALUE_REAL;
        value->real = PyFloat_AsDouble(object);
    } else if (PyUnicode_Check(object)) {
        value->type = SQW_VALUE_TEXT;
        value->text = PyUnicode_AsUTF8AndSize(object, NULL);
    } else if (PyTuple_Check(object)) {
        value->type = SQW_VALUE_PAIRS;
        return read_pairs(object, value);
    } else {
        value->type = SQW_VALUE_ARRAY;
        return to_tensor(object, &value->array);
    }
    return !PyErr_Occurred();
}

static void destroy_plan(PyObject *capsule)
{
    sqw_plan_destroy(PyCapsule_GetPointer(capsule, PLAN_CAPSULE));
}

PyObject *wrap_plan(sqw_status status, sqw_plan *plan)
{
    if (status)
        return raise_status(status);
    PyObject *capsule = PyCapsule_New(plan, PLAN_CAPSULE, destroy_plan);
    if (!capsule)
        sqw_plan_destroy(plan);
    return capsule;
}

/* Destroying a GPU's plan waits for the GPU, which would spoil a graph's capture, and the garbage
 * collector may run during one. So a dropped plan waits here until the next is made, which no
 * capture allows either. */
typedef struct gpu_plan {
    sqw_plan *plan;
    struct gpu_plan *next;
} gpu_plan;

static gpu_plan *dropped_plans;

static void drop_gpu_plan(PyObject *capsule)
{
    gpu_plan *dropped = PyCapsule_GetContext(capsule);
    dropped->next = dropped_plans;
    dropped_plans = dropped;
}

static void destroy_dropped_plans(void)
{
    for (gpu_plan *dropped; (dropped = dropped_plans); PyMem_Free(dropped)) {
        dropped_plans = dropped->next;
        sqw_plan_destroy(dropped->plan);
    }
}

static PyObject *new_plan(const char *name, const sqw_value *values, int count, sqw_device device)
{
    sqw_plan *plan = NULL;
    sqw_status status;
    if (device.kind != SQW_CPU)
        destroy_dropped_plans();
    WITHOUT_GIL(status, sqw_plan_create(name, values, count, device, &plan));
    PyObject *capsule = wrap_plan(status, plan);
    if (!capsule || device.kind == SQW_CPU)
        return capsule;
    gpu_plan *kept = PyMem_Malloc(sizeof *kept);
    if (!kept) {
        Py_DECREF(capsule);
        return PyErr_NoMemory();
    }
    kept->plan = plan;
    PyCapsule_SetContext(capsule, kept);
    PyCapsule_SetDestructor(capsule, drop_gpu_plan);
    return capsule;
}

/* The values point into the dict of options, which must not change during the call. */
static PyObject *create(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name;
    PyObject *options;
    int index;
    if (!PyArg_ParseTuple(args, "sO!i", &name, &PyDict_Type, &options, &index))
        return NULL;
    const sqw_operator_info *op = sqw_find_operator(name);
    if (!op)
        return raise_status(SQW_INVALID_VALUE);
    sqw_value *values = PyMem_Calloc((size_t)PyDict_Size(options), sizeof *values);
    if (!values)
        return PyErr_NoMemory();

    int count = 0;
    bool ok = true;
    PyObject *key, *object;
    for (Py_ssize_t position = 0; ok && PyDict_Next(options, &position, &key, &object);)
        ok = read_value(op, key, object, &values[count++]);
    const sqw_device device = index < 0 ? (sqw_device){SQW_CPU, 0} : (sqw_device){SQW_CUDA, index};
    PyObject *plan = ok ? new_plan(name, values, count, device) : NULL;

    for (int i = 0; i < count; i++)
        PyMem_Free((void *)values[i].pairs);
    PyMem_Free(values);
    return plan;
}

PyMethodDef create_functions[] = {
    {"operators", operators, METH_NOARGS, NULL},
    {"create", create, METH_VARARGS, NULL},
    {0},
};
