"""Runs threaded work in each named package in turn, twice, and seqwave in forked children."""

import ctypes
import os
import signal
import sys
from pathlib import Path

import numpy as np

RNG = np.random.default_rng(0)
CLIPS = RNG.uniform(-1, 1, (4, 160000)).astype(np.float32)
MATRIX = RNG.uniform(-1, 1, (400, 400))


def seqwave():
    import seqwave as sw

    plan = sw.Features("whisper")
    sw.set_num_threads(1)
    alone = plan(CLIPS)
    sw.set_num_threads(2)
    assert np.array_equal(plan(CLIPS), alone)
    if "torch" in sys.modules:
        assert np.array_equal(plan(sys.modules["torch"].from_numpy(CLIPS)), alone)


def torch():
    import torch

    assert np.allclose(torch.from_numpy(CLIPS).exp(), np.exp(CLIPS))


def sklearn():
    from sklearn.cluster import KMeans

    assert set(KMeans(2, n_init=1).fit_predict(CLIPS.reshape(-1, 32))) == {0, 1}


def mkl():
    library = ctypes.CDLL(str(next(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))))
    product, size = np.empty_like(MATRIX), len(MATRIX)
    given, made = (ctypes.c_void_p(array.ctypes.data) for array in (MATRIX, product))
    one, zero, row_major, as_it_is = ctypes.c_double(1), ctypes.c_double(0), 101, 111
    library.cblas_dgemm(
        row_major, as_it_is, as_it_is, *[size] * 3, one, given, size, given, size, zero, made, size
    )
    assert np.allclose(product, MATRIX @ MATRIX)


def in_a_child(work):
    if not (child := os.fork()):
        signal.alarm(60)
        work()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def follow_torchs_limit():
    seqwave()
    sys.modules["seqwave"].set_num_threads(0)
    sys.modules["torch"].set_num_threads(1)
    assert sys.modules["seqwave"].get_num_threads() == 1


for name in 2 * sys.argv[1:]:
    globals()[name]()
    in_a_child(seqwave)
in_a_child(follow_torchs_limit)
follow_torchs_limit()
