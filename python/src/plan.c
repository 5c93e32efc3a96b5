/* Queries and runs plans. */
#include "binding.h"

int to_plan(PyObject *object, void *plan)
{
    *(const sqw_plan **)plan = PyCapsule_GetPointer(object, PLAN_CAPSULE);
    return *(const sqw_plan **)plan != NULL;
}

/* Fills `args` from a dict of tensors by role. Only a forward run's output is checked for being
 * writable, because it alone can be the user's array. seqwave allocates all the other results. */
static bool read_roles(PyObject *tensors, bool backward, sqw_args *args)
{
    const sqw_tensor *workspace = NULL;
    const struct {
        const char *name;
        const sqw_tensor **tensor;
    } roles[] = {
        {"input", &args->input},
        {"output", &args->output},
        {"window", &args->window},
        {"weight", &args->weight},
        {"bias", &args->bias},
        {"padding_data", &args->padding_data},
        {"workspace", &workspace},
        {"grad_output", &args->grad_output},
        {"grad_input", &args->grad_input},
        {"grad_weight", &args->grad_weight},
        {"grad_bias", &args->grad_bias},
        {"grad_padding_data", &args->grad_padding_data},
    };
    const size_t count = sizeof roles / sizeof *roles;
    PyObject *name, *tensor;
    for (Py_ssize_t position = 0; PyDict_Next(tensors, &position, &name, &tensor);) {
        size_t r = 0;
        while (r < count &&
               (!PyUnicode_Check(name) || PyUnicode_CompareWithASCIIString(name, roles[r].name)))
            r++;
        if (r == count) {
            PyErr_Format(PyExc_ValueError, "%R is no role of a tensor", name);
            return false;
        }
        const bool written = !backward && roles[r].tensor == &args->output;
        if (!(written ? to_written_tensor : to_tensor)(tensor, roles[r].tensor))
            return false;
    }
    if (workspace) {
        args->workspace = workspace->data;
        args->workspace_size = sqw_tensor_bytes(workspace);
    }
    return true;
}

/* The dict that holds the tensors must not change during the run. */
static PyObject *run(PyObject *Py_UNUSED(module), PyObject *args)
{
    const sqw_plan *plan;
    PyObject *tensors;
    int backward;
    sqw_args call = sqw_args_defaults();
    if (!PyArg_ParseTuple(args, "O&O!p|O&", to_plan, &plan, &PyDict_Type, &tensors, &backward,
                          to_address, &call.stream) ||
        !read_roles(tensors, backward, &call))
        return NULL;
    sqw_status status;
    WITHOUT_GIL(status, (backward ? sqw_backward : sqw_run)(plan, &call));
    return none_or_raise(status);
}

static PyObject *workspace_size(PyObject *Py_UNUSED(module), PyObject *args)
{
    const sqw_plan *plan;
    PyObject *tensors;
    int backward;
    sqw_args call = sqw_args_defaults();
    if (!PyArg_ParseTuple(args, "O&O!p", to_plan, &plan, &PyDict_Type, &tensors, &backward) ||
        !read_roles(tensors, backward, &call))
        return NULL;
    size_t bytes;
    const sqw_status status =
        (backward ? sqw_backward_workspace_size : sqw_workspace_size)(plan, &call, &bytes);
    return status ? raise_status(status) : PyLong_FromSize_t(bytes);
}

static PyObject *output_shape(PyObject *Py_UNUSED(module), PyObject *args)
{
    const sqw_plan *plan;
    const sqw_tensor *input;
    if (!PyArg_ParseTuple(args, "O&O&", to_plan, &plan, to_tensor, &input))
        return NULL;
    sqw_tensor output;
    const sqw_status status = sqw_output_shape(plan, input, &output);
    return status ? raise_status(status) : describe_tensor(&output);
}

static PyObject *output_offsets(PyObject *Py_UNUSED(module), PyObject *args)
{
    const sqw_plan *plan;
    const sqw_tensor *input;
    if (!PyArg_ParseTuple(args, "O&O&", to_plan, &plan, to_tensor, &input))
        return NULL;
    const size_t bytes = (size_t)(input->sequences + 1) * sizeof(int64_t);
    int64_t *offsets = PyMem_Malloc(bytes);
    if (!offsets)
        return PyErr_NoMemory();
    const sqw_status status = sqw_output_offsets(plan, input, offsets);
    PyObject *result = NULL;
    if (status)
        raise_status(status);
    else if (memcmp(offsets, input->offsets, bytes) == 0)
        result = Py_NewRef(Py_None);
    else
        result = PyBytes_FromStringAndSize((char *)offsets, (Py_ssize_t)bytes);
    PyMem_Free(offsets);
    return result;
}

static PyObject *output_rules(PyObject *Py_UNUSED(module), PyObject *args)
{
    const sqw_plan *plan;
    const sqw_tensor *input;
    if (!PyArg_ParseTuple(args, "O&O&", to_plan, &plan, to_tensor, &input))
        return NULL;
    sqw_tensor output;
    sqw_axis_rule rules[SQW_MAX_RANK];
    sqw_status status = sqw_output_shape(plan, input, &output);
    if (!status)
        status = sqw_output_rules(plan, input, rules);
    if (status)
        return raise_status(status);
    PyObject *list = PyList_New(0);
    for (const sqw_axis_rule *rule = rules; list && rule < rules + output.rank; rule++)
        append_or_clear(&list, Py_BuildValue("iLLL", rule->input_axis, (long long)rule->multiplier,
                                             (long long)rule->offset, (long long)rule->divisor));
    return list;
}

static PyObject *backward_uses_output(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_plan *plan;
    if (!to_plan(capsule, &plan))
        return NULL;
    return PyBool_FromLong(sqw_plan_traits(plan) & SQW_BACKWARD_USES_OUTPUT);
}

static PyObject *plan_text(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_plan *plan;
    return to_plan(capsule, &plan) ? PyUnicode_FromFormat("%s", sqw_plan_text(plan)) : NULL;
}

static PyObject *plan_warnings(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_plan *plan;
    if (!to_plan(capsule, &plan))
        return NULL;
    PyObject *list = PyList_New(0);
    for (int i = 0; list && sqw_plan_warning(plan, i); i++)
        append_or_clear(&list, PyUnicode_FromFormat("%s", sqw_plan_warning(plan, i)));
    return list;
}

static PyObject *input_warning(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule;
    const sqw_plan *plan;
    const sqw_tensor *input;
    if (!PyArg_ParseTuple(args, "OO&", &capsule, to_tensor, &input) || !to_plan(capsule, &plan))
        return NULL;
    const char *text = PyCapsule_GetContext(capsule) ? NULL : sqw_input_warning(plan, input);
    return text ? PyUnicode_FromFormat("%s", text) : Py_NewRef(Py_None);
}

static PyObject *mute_input_warnings(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_plan *plan;
    if (!to_plan(capsule, &plan) || PyCapsule_SetContext(capsule, Py_True))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *features_settings(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_plan *plan;
    if (!to_plan(capsule, &plan))
        return NULL;
    size_t needed;
    sqw_status status = sqw_features_settings(plan, NULL, 0, &needed);
    if (status)
        return raise_status(status);
    char *text = PyMem_Malloc(needed);
    if (!text)
        return PyErr_NoMemory();
    status = sqw_features_settings(plan, text, needed, &needed);
    PyObject *result = status ? raise_status(status) : PyUnicode_FromString(text);
    PyMem_Free(text);
    return result;
}

static PyObject *features_describe(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_plan *plan;
    if (!to_plan(capsule, &plan))
        return NULL;
    sqw_features_info info = {.size = sizeof info};
    const sqw_status status = sqw_features_describe(plan, &info);
    if (status)
        return raise_status(status);
    return Py_BuildValue("{sssOsLsLsLsLsL}", "dtype", sqw_dtype_name(info.dtype), "time_major",
                         info.time_major ? Py_True : Py_False, "sample_rate",
                         (long long)info.sample_rate, "n_fft", (long long)info.n_fft, "hop_length",
                         (long long)info.hop_length, "bands", (long long)info.bands, "n_mels",
                         (long long)info.n_mels);
}

static PyObject *features_filterbank(PyObject *Py_UNUSED(module), PyObject *args)
{
    const sqw_plan *plan;
    const sqw_tensor *matrix;
    if (!PyArg_ParseTuple(args, "O&O&", to_plan, &plan, to_written_tensor, &matrix))
        return NULL;
    return none_or_raise(sqw_features_filterbank(plan, matrix));
}

PyMethodDef plan_functions[] = {
    {"run", run, METH_VARARGS, NULL},
    {"workspace_size", workspace_size, METH_VARARGS, NULL},
    {"output_shape", output_shape, METH_VARARGS, NULL},
    {"output_offsets", output_offsets, METH_VARARGS, NULL},
    {"output_rules", output_rules, METH_VARARGS, NULL},
    {"backward_uses_output", backward_uses_output, METH_O, NULL},
    {"plan_text", plan_text, METH_O, NULL},
    {"plan_warnings", plan_warnings, METH_O, NULL},
    {"input_warning", input_warning, METH_VARARGS, NULL},
    {"mute_input_warnings", mute_input_warnings, METH_O, NULL},
    {"features_settings", features_settings, METH_O, NULL},
    {"features_describe", features_describe, METH_O, NULL},
    {"features_filterbank", features_filterbank, METH_VARARGS, NULL},
    {0},
};
