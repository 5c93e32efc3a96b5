/* The command's check of an audio file's header, so that both read the same files the same way. */
#include "binding.h"

#include "audio/container.h"

static int64_t read_buffer(void *file, int64_t position, void *to, int64_t count)
{
    const Py_buffer *bytes = file;
    if (position < 0 || position >= bytes->len)
        return 0;
    count = count < bytes->len - position ? count : bytes->len - position;
    memcpy(to, (const char *)bytes->buf + position, (size_t)count);
    return count;
}

static PyObject *check_container(PyObject *Py_UNUSED(module), PyObject *args)
{
    static const char *const routes[] = {[ROUTE_LIBSNDFILE] = "libsndfile",
                                         [ROUTE_FFMPEG] = "ffmpeg",
                                         [ROUTE_FFMPEG_ONLY] = "only ffmpeg"};
    Py_buffer bytes;
    if (!PyArg_ParseTuple(args, "y*", &bytes))
        return NULL;
    file_view view = {.size = bytes.len, .read = read_buffer, .file = &bytes};
    container found;
    const bool ok = container_check(&view, &found);
    PyBuffer_Release(&bytes);
    if (!ok)
        return PyErr_Format(PyExc_ValueError, "%s", view.fault);
    return Py_BuildValue("sLLL", routes[found.route], (long long)found.start,
                         (long long)found.endless_start, (long long)found.end);
}

static PyObject *audio_formats(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return Py_BuildValue("{ssss}", "demuxers", CONTAINER_DEMUXERS, "extensions",
                         CONTAINER_EXTENSIONS);
}

PyMethodDef container_functions[] = {
    {"check_container", check_container, METH_VARARGS, NULL},
    {"audio_formats", audio_formats, METH_NOARGS, NULL},
    {0},
};
