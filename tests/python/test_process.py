"""How the package behaves in a process: imports, threads, forks and memory."""

import doctest
import importlib
import pkgutil
import runpy
import sys
import threading

import numpy as np
import pytest
from signals import FORK_AFTER_THREADS, PRESETS, ROOT, run_python

import seqwave as sw

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_docstring_examples():
    names = {"np": np} | {name: getattr(sw, name) for name in sw.__all__}
    attempted = 0
    for _, name, is_package in [(None, "__init__", False), *pkgutil.iter_modules(sw.__path__)]:
        if (is_package and name != "compat") or name in ("mindspore", "paddle"):
            continue  # these need more than NumPy
        module = sw if name == "__init__" else importlib.import_module(f"seqwave.{name}")
        result = doctest.testmod(module, globs=names | vars(module))
        assert not result.failed
        attempted += result.attempted
    assert attempted > 30


@linux_only
def test_import_starts_no_thread_and_loads_only_numpy():
    source = """
        import os, sys
        import numpy
        threads, modules = len(os.listdir("/proc/self/task")), set(sys.modules)
        import seqwave
        new = {name.split(".")[0] for name in set(sys.modules) - modules}
        print(len(os.listdir("/proc/self/task")) - threads)
        print(*new - sys.stdlib_module_names - {"numpy"})
    """
    assert run_python(source).split() == ["0", "seqwave"]


def test_environment_sets_the_tier_and_the_threads():
    source = "import seqwave as sw; print(sw.info()['isa'], sw.get_num_threads())"
    assert run_python(source, SEQWAVE_ISA="generic", OMP_NUM_THREADS="1") == "generic 1"


def test_fork_after_threaded_work():
    assert run_python("import seqwave as sw" + FORK_AFTER_THREADS).splitlines() == ["0 True"] * 2


def test_other_threads_run_during_a_call():
    """With no forced switches, the other thread can only start if the call lets go of the GIL."""
    plan, x = sw.Features("whisper"), np.zeros(480000, np.float32)
    out = plan(x)
    gate, seen = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: seen.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        for _ in range(1000):
            if not seen:
                plan(x, out)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        other.join()


PEAK = """
import numpy as np
import seqwave as sw

def peak():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
"""


@linux_only
@pytest.mark.parametrize("preset", PRESETS)
def test_long_clip_needs_only_its_result(preset):
    source = f"""
sw.set_num_threads(2)
plan, x = sw.Features("{preset}"), np.ones(16000 * 600, np.int16)
before = peak()
result = plan(x)
print(peak() - before - result.nbytes)
"""
    assert int(run_python(PEAK + source)) < 10e6


@linux_only
def test_memory_is_flat_over_many_calls():
    source = """
clips = sw.Ragged(np.zeros(8, np.float32), [0, 3, 8])
stream = sw.Stft(4).stream()
def work(rounds):
    for _ in range(rounds):
        sw.Stft(4, window=clips.values[:4])(clips)
        stream.push(clips.values)
        try:
            sw.stft(clips, 4, out=clips.values)
        except ValueError:
            pass
work(1000)
before = peak()
work(10000)
print(peak() - before)
"""
    assert int(run_python(PEAK + source)) < 300e3  # a leak of one small object a round is more


def test_whisper_stem_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "whisper_stem.py"), run_name="__main__")
    assert capsys.readouterr().out.endswith("Ragged(float32 [191, 384], lengths=[125,  16,  50])\n")
