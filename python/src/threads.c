/* Runs the library on another package's OpenMP threads. Those spin for a while after their own
 * work, and would take the cores from threads of ours. */
#include "binding.h"

static struct {
    void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
    int (*thread_num)(void), (*max_threads)(void);
} openmp;

static bool was_forked;

typedef struct region {
    int threads;
    sqw_work *work;
    void *argument;
} region;

static void enter_region(void *data)
{
    const region *entered = data;
    entered->work(entered->argument, openmp.thread_num());
}

static void open_region(void *data)
{
    openmp.parallel(enter_region, data, (unsigned)((const region *)data)->threads, 0);
}

/* A forked child would wait for ever for its parent's threads, but a nested region starts new ones.
 */
static void run(void *Py_UNUSED(context), int threads, sqw_work *work, void *argument)
{
    region opened = {threads, work, argument};
    if (was_forked)
        openmp.parallel(open_region, &opened, 1, 0);
    else
        open_region(&opened);
}

static int default_threads(void *Py_UNUSED(context))
{
    return openmp.max_threads();
}

/* Takes the addresses of GOMP_parallel, omp_get_thread_num and omp_get_max_threads. */
static PyObject *borrow_threads(PyObject *Py_UNUSED(module), PyObject *args)
{
    static const sqw_thread_pool borrowed = {sizeof borrowed, run, default_threads, NULL};
    if (!PyArg_ParseTuple(args, "O&O&O&", to_address, &openmp.parallel, to_address,
                          &openmp.thread_num, to_address, &openmp.max_threads))
        return NULL;
    return none_or_raise(sqw_set_thread_pool(&borrowed));
}

static PyObject *note_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    was_forked = true;
    Py_RETURN_NONE;
}

PyMethodDef thread_functions[] = {
    {"borrow_threads", borrow_threads, METH_VARARGS, NULL},
    {"note_fork", note_fork, METH_NOARGS, NULL},
    {0},
};
