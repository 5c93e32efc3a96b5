/* Makes plans. Each operator's keyword arguments are the fields of its options. */
#include "binding.h"

static int to_bool(PyObject *object, void *flag)
{
    const int truth = PyObject_IsTrue(object);
    *(bool *)flag = truth > 0;
    return truth >= 0;
}

/* A CUDA device's index, or -1 for the CPU. */
static int to_device(PyObject *object, void *device)
{
    const int32_t index = (int32_t)PyLong_AsLong(object);
    *(sqw_device *)device = index < 0 ? (sqw_device){SQW_CPU, 0} : (sqw_device){SQW_CUDA, index};
    return !PyErr_Occurred();
}

static int to_paddings(PyObject *pairs, void *pad_options)
{
    sqw_mirror_pad_options *options = pad_options;
    const Py_ssize_t rank = PyTuple_Size(pairs);
    options->rank = (int32_t)Py_MIN(rank, INT32_MAX);
    for (int axis = 0; axis < Py_MIN(rank, SQW_MAX_RANK); axis++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, axis), "O&O&", to_integer,
                              &options->paddings[axis][0], to_integer, &options->paddings[axis][1]))
            return 0;
    return rank >= 0;
}

static void destroy_plan(PyObject *capsule)
{
    sqw_plan_destroy(PyCapsule_GetPointer(capsule, PLAN_CAPSULE));
}

static PyObject *wrap_plan(sqw_status status, sqw_plan *plan)
{
    if (status)
        return raise_status(status);
    PyObject *capsule = PyCapsule_New(plan, PLAN_CAPSULE, destroy_plan);
    if (!capsule)
        sqw_plan_destroy(plan);
    return capsule;
}

static PyObject *create_mirror_pad(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"device", "paddings", "mode", "repeat", NULL};
    sqw_mirror_pad_options o = sqw_mirror_pad_defaults();
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&O&sO&", names, to_device, &o.device,
                                     to_paddings, &o, &o.mode, to_bool, &o.repeat))
        return NULL;
    sqw_plan *plan = NULL;
    const sqw_status status = sqw_mirror_pad_create(&o, &plan);
    return wrap_plan(status, plan);
}

/* The options that stft and istft have in common. */
#define TRANSFORM_NAMES                                                                            \
    "device", "dtype", "n_fft", "hop_length", "win_length", "window", "window_align", "center",    \
        "normalized", "onesided", "return_complex", "time_major"
#define TRANSFORM_FORMAT "O&O&O&O&O&zsO&O&O&O&O&"
#define TRANSFORM_FIELDS(o)                                                                        \
    to_device, &(o).device, to_dtype, &(o).dtype, to_integer, &(o).n_fft, to_integer,              \
        &(o).hop_length, to_integer, &(o).win_length, &(o).window, &(o).window_align, to_bool,     \
        &(o).center, to_bool, &(o).normalized, to_integer, &(o).onesided, to_bool,                 \
        &(o).return_complex, to_integer, &(o).time_major

static PyObject *create_stft(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {TRANSFORM_NAMES, "pad_mode", "window_values", NULL};
    sqw_stft_options o = sqw_stft_defaults();
    if (!PyArg_ParseTupleAndKeywords(args, keywords, TRANSFORM_FORMAT "s|O&", names,
                                     TRANSFORM_FIELDS(o), &o.pad_mode, to_tensor, &o.window_values))
        return NULL;
    sqw_plan *plan = NULL;
    sqw_status status;
    WITHOUT_GIL(status, sqw_stft_create(&o, &plan));
    return wrap_plan(status, plan);
}

static PyObject *create_istft(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {TRANSFORM_NAMES, "window_values", NULL};
    sqw_istft_options o = sqw_istft_defaults();
    if (!PyArg_ParseTupleAndKeywords(args, keywords, TRANSFORM_FORMAT "|O&", names,
                                     TRANSFORM_FIELDS(o), to_tensor, &o.window_values))
        return NULL;
    sqw_plan *plan = NULL;
    sqw_status status;
    WITHOUT_GIL(status, sqw_istft_create(&o, &plan));
    return wrap_plan(status, plan);
}

static PyObject *create_features(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"device",        "preset",     "settings", "overrides",
                            "window_values", "filterbank", NULL};
    sqw_features_options o = sqw_features_defaults();
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&|sssO&O&", names, to_device, &o.device,
                                     &o.preset, &o.settings, &o.overrides, to_tensor,
                                     &o.window_values, to_tensor, &o.filterbank))
        return NULL;
    sqw_plan *plan = NULL;
    sqw_status status;
    WITHOUT_GIL(status, sqw_features_create(&o, &plan));
    return wrap_plan(status, plan);
}

static PyObject *create_sequence_conv(PyObject *Py_UNUSED(module), PyObject *args,
                                      PyObject *keywords)
{
    static char *names[] = {"device", "weight",       "channels", "padding_start", "padding_end",
                            "stride", "dilation",     "groups",   "act",           "act_param",
                            "bias",   "padding_data", NULL};
    sqw_sequence_conv_options o = sqw_sequence_conv_defaults();
    PyObject *given_param;
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "O&O&O&O&O&O&O&O&zO|O&O&", names, to_device, &o.device, to_tensor,
            &o.weight, to_integer, &o.channels, to_integer, &o.padding_start, to_integer,
            &o.padding_end, to_integer, &o.stride, to_integer, &o.dilation, to_integer, &o.groups,
            &o.act, &given_param, to_tensor, &o.bias, to_tensor, &o.padding_data))
        return NULL;
    double act_param;
    if (given_param != Py_None) {
        act_param = PyFloat_AsDouble(given_param);
        if (PyErr_Occurred())
            return NULL;
        o.act_param = &act_param;
    }
    sqw_plan *plan = NULL;
    sqw_status status;
    WITHOUT_GIL(status, sqw_sequence_conv_create(&o, &plan));
    return wrap_plan(status, plan);
}

static PyObject *create_sequence_pool(PyObject *Py_UNUSED(module), PyObject *args,
                                      PyObject *keywords)
{
    static char *names[] = {"device", "pool_type", "pad_value", NULL};
    sqw_sequence_pool_options o = sqw_sequence_pool_defaults();
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&sd", names, to_device, &o.device,
                                     &o.pool_type, &o.pad_value))
        return NULL;
    sqw_plan *plan = NULL;
    const sqw_status status = sqw_sequence_pool_create(&o, &plan);
    return wrap_plan(status, plan);
}

#define WITH_KEYWORDS(function)                                                                    \
    (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

PyMethodDef create_functions[] = {
    {"mirror_pad", WITH_KEYWORDS(create_mirror_pad), NULL},
    {"stft", WITH_KEYWORDS(create_stft), NULL},
    {"istft", WITH_KEYWORDS(create_istft), NULL},
    {"features", WITH_KEYWORDS(create_features), NULL},
    {"sequence_conv", WITH_KEYWORDS(create_sequence_conv), NULL},
    {"sequence_pool", WITH_KEYWORDS(create_sequence_pool), NULL},
    {0},
};
