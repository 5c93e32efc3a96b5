/* Views Python's arrays as sqw_tensors, without a copy. */
#include "binding.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "dlpack.h"

#define TENSOR_CAPSULE "seqwave.tensor"

/* A rank past SQW_MAX_RANK is kept without its shape, for the library to refuse by name. */
typedef struct view {
    sqw_tensor tensor;
    bool read_only;
    Py_buffer buffer; /* buffer.obj is NULL unless the buffer protocol gave the memory */
    PyObject *owner;  /* else this keeps it alive */
} view;

static void release_view(PyObject *capsule)
{
    view *self = PyCapsule_GetPointer(capsule, TENSOR_CAPSULE);
    PyBuffer_Release(&self->buffer);
    Py_XDECREF(self->owner);
    PyMem_Free(self);
}

static PyObject *new_view(view **self)
{
    *self = PyMem_Calloc(1, sizeof **self);
    if (!*self)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(*self, TENSOR_CAPSULE, release_view);
    if (!capsule)
        PyMem_Free(*self);
    return capsule;
}

int to_tensor(PyObject *object, void *tensor)
{
    const view *self = PyCapsule_GetPointer(object, TENSOR_CAPSULE);
    *(const sqw_tensor **)tensor = self ? &self->tensor : NULL;
    return self != NULL;
}

int to_optional_tensor(PyObject *object, void *tensor)
{
    *(const sqw_tensor **)tensor = NULL;
    return object == Py_None || to_tensor(object, tensor);
}

int to_written_tensor(PyObject *object, void *tensor)
{
    const view *self = PyCapsule_GetPointer(object, TENSOR_CAPSULE);
    if (self && self->read_only)
        PyErr_SetString(PyExc_ValueError, "out is read-only, but must be writable");
    return self && !self->read_only && to_tensor(object, tensor);
}

int to_dtype(PyObject *object, void *dtype)
{
    const char *name = PyUnicode_AsUTF8AndSize(object, NULL);
    if (!name)
        return 0;
    for (sqw_dtype known = SQW_COMPLEX128; known >= SQW_BOOL; known--)
        if (!strcmp(name, sqw_dtype_name(known))) {
            *(sqw_dtype *)dtype = known;
            return 1;
        }
    PyErr_Format(PyExc_TypeError, "the element type %s is not supported", name);
    return 0;
}

PyObject *describe_tensor(const sqw_tensor *tensor)
{
    PyObject *shape = PyTuple_New(tensor->rank);
    for (int axis = 0; shape && axis < tensor->rank; axis++) {
        PyObject *size = PyLong_FromLongLong(tensor->shape[axis]);
        if (!size || PyTuple_SetItem(shape, axis, size))
            Py_CLEAR(shape);
    }
    return Py_BuildValue("sN", sqw_dtype_name(tensor->dtype), shape);
}

static bool refuse(const char *reason)
{
    PyErr_SetString(PyExc_ValueError, reason);
    return false;
}

static bool view_shape(PyObject *sizes, sqw_dtype dtype, view *self)
{
    const int rank = (int)Py_MIN(PyTuple_Size(sizes), INT_MAX);
    int64_t shape[SQW_MAX_RANK] = {0};
    for (int axis = 0; axis < Py_MIN(rank, SQW_MAX_RANK); axis++)
        if (!to_integer(PyTuple_GetItem(sizes, axis), &shape[axis]))
            return false;
    self->tensor = sqw_dense(NULL, dtype, rank, shape);
    return true;
}

static bool view_buffer(PyObject *source, sqw_dtype dtype, view *self)
{
    const Py_buffer *buffer = &self->buffer;
    if (PyObject_GetBuffer(source, &self->buffer, PyBUF_STRIDES))
        return false;
    if ((size_t)buffer->itemsize != sqw_dtype_size(dtype))
        return refuse("the buffer's elements are not of the stated type");
    self->read_only = buffer->readonly;
    self->tensor = (sqw_tensor){.data = buffer->buf, .dtype = dtype, .rank = buffer->ndim};
    for (int axis = 0; axis < Py_MIN(buffer->ndim, SQW_MAX_RANK); axis++) {
        self->tensor.shape[axis] = buffer->shape[axis];
        self->tensor.strides[axis] = buffer->strides[axis] / buffer->itemsize;
        if (buffer->strides[axis] % buffer->itemsize)
            return refuse("the buffer's strides are not whole elements");
    }
    return true;
}

/* The capsule is held and not consumed, so its own destructor calls the producer's deleter. */
static bool view_dlpack(PyObject *source, sqw_dtype dtype, view *self)
{
    const dlpack_tensor *given = PyCapsule_GetPointer(source, DLPACK_CAPSULE);
    if (!given)
        return false;
    if ((size_t)given->type_bits * given->type_lanes != 8 * sqw_dtype_size(dtype))
        return refuse("the DLPack tensor's elements are not of the stated type");
    self->owner = Py_NewRef(source);
    const char *data = given->data ? (char *)given->data + given->byte_offset : NULL;
    self->tensor = sqw_dense(data, dtype, given->rank, given->shape);
    for (int axis = 0; given->strides && axis < Py_MIN(given->rank, SQW_MAX_RANK); axis++)
        self->tensor.strides[axis] = given->strides[axis];
    /* DLPack gives managed memory the index 0, but its one producer here, CuPy, the real one. */
    if (given->device_type == DLPACK_CUDA || given->device_type == DLPACK_CUDA_MANAGED)
        self->tensor.device = (sqw_device){SQW_CUDA, given->device_id};
    else if (given->device_type != DLPACK_CPU && given->device_type != DLPACK_CUDA_HOST)
        return refuse("the DLPack tensor is neither on the CPU nor on a CUDA device");
    return true;
}

static PyObject *make_tensor(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    sqw_dtype dtype;
    if (!PyArg_ParseTuple(args, "OO&", &source, to_dtype, &dtype))
        return NULL;
    bool (*fill)(PyObject *, sqw_dtype, view *) = view_buffer;
    if (PyCapsule_CheckExact(source))
        fill = view_dlpack;
    else if (PyTuple_Check(source))
        fill = view_shape;
    view *self;
    PyObject *capsule = new_view(&self);
    if (capsule && !fill(source, dtype, self))
        Py_CLEAR(capsule);
    return capsule;
}

static bool holds_offsets(const sqw_tensor *tensor, int64_t count)
{
    return (tensor->dtype == SQW_INT64 && tensor->rank == 1 && tensor->data && count > 0 &&
            tensor->shape[0] == count && (count == 1 || tensor->strides[0] == 1)) ||
           refuse("offsets must be contiguous int64 values, one more than the sequences");
}

static PyObject *make_ragged(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *values;
    const sqw_tensor *host, *device;
    if (!PyArg_ParseTuple(args, "OO&O&", &values, to_tensor, &host, to_optional_tensor, &device))
        return NULL;
    const view *dense = PyCapsule_GetPointer(values, TENSOR_CAPSULE);
    const int64_t count = host->shape[0];
    if (!dense || !holds_offsets(host, count) || (device && !holds_offsets(device, count)))
        return NULL;
    view *self;
    PyObject *capsule = new_view(&self);
    if (capsule) {
        self->tensor = sqw_ragged(dense->tensor, count - 1, host->data);
        self->tensor.device_offsets = device ? device->data : NULL;
        self->read_only = dense->read_only;
        self->owner = Py_NewRef(args);
    }
    return capsule;
}

static PyObject *check(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_tensor *tensor;
    return to_tensor(capsule, &tensor) ? none_or_raise(sqw_tensor_check(tensor)) : NULL;
}

static PyObject *address(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_tensor *tensor;
    return to_tensor(capsule, &tensor) ? PyLong_FromVoidPtr(tensor->data) : NULL;
}

static PyObject *advise_huge_pages(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const sqw_tensor *tensor;
    if (!to_tensor(capsule, &tensor))
        return NULL;
#ifdef MADV_HUGEPAGE
    const size_t huge_page = (size_t)1 << 21, bytes = sqw_tensor_bytes(tensor);
    const size_t head = -(uintptr_t)tensor->data % huge_page;
    if (bytes >= head + huge_page) /* it is only advice, so a refusal changes nothing */
        (void)madvise((char *)tensor->data + head, (bytes - head) / huge_page * huge_page,
                      MADV_HUGEPAGE);
#endif
    Py_RETURN_NONE;
}

static PyObject *upload_offsets(PyObject *Py_UNUSED(module), PyObject *args)
{
    const sqw_tensor *host, *device;
    void *stream;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_tensor, &host, to_written_tensor, &device, to_address,
                          &stream))
        return NULL;
    const int64_t count = host->shape[0];
    if (!holds_offsets(host, count) || !holds_offsets(device, count))
        return NULL;
    sqw_status status;
    WITHOUT_GIL(status,
                sqw_upload_offsets(host->data, count, device->data, device->device, stream));
    return none_or_raise(status);
}

PyMethodDef tensor_functions[] = {
    {"tensor", make_tensor, METH_VARARGS, NULL},
    {"ragged", make_ragged, METH_VARARGS, NULL},
    {"check", check, METH_O, NULL},
    {"address", address, METH_O, NULL},
    {"advise_huge_pages", advise_huge_pages, METH_O, NULL},
    {"upload_offsets", upload_offsets, METH_VARARGS, NULL},
    {0},
};
