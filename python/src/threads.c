/* Runs the library on another package's OpenMP threads. Those spin for a while after their own
 * work, and would take the cores from threads of ours. */
#include "binding.h"

static struct {
    void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
    int (*thread_num)(void), (*max_threads)(void);
} openmp;

typedef struct region {
    sqw_work *work;
    void *argument;
} region;

static void enter_region(void *data)
{
    const region *entered = data;
    entered->work(entered->argument, openmp.thread_num());
}

static void run(void *Py_UNUSED(context), int threads, sqw_work *work, void *argument)
{
    openmp.parallel(enter_region, &(region){work, argument}, (unsigned)threads, 0);
}

static int default_threads(void *Py_UNUSED(context))
{
    return openmp.max_threads();
}

static sqw_thread_pool borrowed = {sizeof borrowed, run, default_threads, NULL};

/* Takes the addresses of GOMP_parallel, omp_get_thread_num and omp_get_max_threads. */
static PyObject *borrow_threads(PyObject *Py_UNUSED(module), PyObject *args)
{
    if (!PyArg_ParseTuple(args, "O&O&O&", to_address, &openmp.parallel, to_address,
                          &openmp.thread_num, to_address, &openmp.max_threads))
        return NULL;
    return none_or_raise(sqw_set_thread_pool(&borrowed));
}

/* A forked child would wait for ever for those threads, so it takes only their number. */
static PyObject *note_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    borrowed.run = NULL;
    Py_RETURN_NONE;
}

PyMethodDef thread_functions[] = {
    {"borrow_threads", borrow_threads, METH_VARARGS, NULL},
    {"note_fork", note_fork, METH_NOARGS, NULL},
    {0},
};
