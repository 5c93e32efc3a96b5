/* What the files of seqwave._core share. Tensors, plans and streamers reach Python as capsules;
 * _core.pyi documents each function. */
#ifndef SQW_PYTHON_BINDING_H
#define SQW_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "seqwave/seqwave.h"

#define PLAN_CAPSULE "seqwave.plan" /* its context is not NULL once input warnings are muted */

/* Assigns the status of a call during which other Python threads may run. */
#define WITHOUT_GIL(status, call)                                                                  \
    do {                                                                                           \
        PyThreadState *thread_state = PyEval_SaveThread();                                         \
        (status) = (call);                                                                         \
        PyEval_RestoreThread(thread_state);                                                        \
    } while (0)

/* Raises the library's last message as the exception that suits `status`, and returns NULL. */
PyObject *raise_status(sqw_status status);
PyObject *none_or_raise(sqw_status status);

/* Appends `item` and drops the reference to it. On failure, or if it is NULL, clears the list. */
void append_or_clear(PyObject **list, PyObject *item);

/* A capsule that owns a new plan, unless `status` is a failure. */
PyObject *wrap_plan(sqw_status status, sqw_plan *plan);

/* What to make a stream like before a chunk has come, to see that the plan streams; or NULL. */
const sqw_tensor *stand_in_chunk(const sqw_plan *plan);

/* The pair (dtype, shape). */
PyObject *describe_tensor(const sqw_tensor *tensor);
PyObject *describe_scalar(const sqw_value *value); /* None for an array or pairs */

/* Converters for PyArg_ParseTuple's "O&". What they point to lasts as long as the argument. */
int to_plan(PyObject *object, void *plan);              /* const sqw_plan * */
int to_tensor(PyObject *object, void *tensor);          /* const sqw_tensor * */
int to_optional_tensor(PyObject *object, void *tensor); /* None is NULL */
int to_written_tensor(PyObject *object, void *tensor);  /* refuses read-only memory */
int to_dtype(PyObject *object, void *dtype);            /* sqw_dtype, from its name */
int to_integer(PyObject *object, void *integer);        /* int64_t; None is SQW_AUTO */
int to_address(PyObject *object, void *address);        /* void * */

extern PyMethodDef tensor_functions[], create_functions[], plan_functions[], chain_functions[],
    container_functions[], streamer_functions[], thread_functions[], stream_pool_functions[];

#endif
