"""The pipeline on a local cluster of two nodes, which reaches nothing but loopback.

Ray reads its switches on import and leaves handlers behind, so this file runs itself as a program
that owns the cluster. The tests look at what that program wrote.
"""

import contextlib
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile

import seqwave as sw
from seqwave.ray import Batch, Corpus, extract, features, write

ROOT = Path(__file__).resolve().parents[2]
LOOPBACK = "127.0.0.1"
PATIENCE = 240  # seconds; only a failure waits this long
CLIPS, BLOCK, FATAL = 48, 12, 34
LABELS = {BLOCK // 2: "late"}
PLAN = sw.Features("kaldi", n_mels=40)

SWITCHES = {
    # On Linux too. Otherwise Ray finds its address by connecting to a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",  # which also keeps Ray Data from asking for Prometheus
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    # A busy machine must not look like a dead one.
    "RAY_memory_monitor_refresh_ms": "0",
    "RAY_health_check_failure_threshold": "100",
    "RAY_raylet_start_wait_time_s": str(PATIENCE),
    "RAY_worker_register_timeout_seconds": str(PATIENCE),
    "RAY_agent_register_timeout_ms": str(PATIENCE * 1000),
}


@contextlib.contextmanager
def two_nodes():
    assert SWITCHES.items() <= os.environ.items(), "run this file with pytest"
    import ray
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    node = {
        "node_ip_address": LOOPBACK,
        "num_cpus": 1,
        "resources": {"TPU": 0},  # finding one would lead to the cloud's metadata server
        "include_log_monitor": False,
    }
    cluster = Cluster()
    try:
        # Even with include_dashboard=False and usage reports off, the dashboard's process starts
        # and asks three metadata servers which cloud this is. No setting prevents that.
        with mock.patch.object(Node, "start_api_server"):
            cluster.add_node(**node, include_dashboard=False, no_monitor=True, wait=False)
        cluster.add_node(**node, wait=False)
        cluster.wait_for_nodes(PATIENCE)
        ray.init(address=cluster.address, _node_ip_address=LOOPBACK, log_to_driver=False)
        yield ray
    finally:
        ray.shutdown()
        cluster.shutdown()


def meet_then_die_once(batch, here):
    """Holds the first task until the other node works too, and kills one worker in mid-file."""
    import ray

    node = ray.get_runtime_context().get_node_id()
    (here / f"node-{node}").touch()
    deadline = time.monotonic() + PATIENCE / 2
    while len(list(here.glob("node-*"))) < 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    if FATAL in batch["number"].to_pylist() and not (here / "killed").exists():
        unfinished = []
        for link in Path("/proc/self/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # closed meanwhile
                if (path := link.readlink()).parent == here / "survived":
                    unfinished.append(path.name)
        (here / "killed").write_text(json.dumps(unfinished))
        os.kill(os.getpid(), signal.SIGKILL)
    return batch.append_column("node", pa.array([node] * len(batch)))


def label_late(batch):
    """The first task's labels get a type halfway, and the second's never do."""
    numbers = batch["number"].to_pylist()
    return batch.append_column("label", [[LABELS.get(number) for number in numbers]])


def main():
    here = Path.cwd()
    paths = sorted(map(str, (here / "recordings").iterdir()))
    with two_nodes() as ray:
        (here / "nodes").write_text(json.dumps([n["NodeManagerAddress"] for n in ray.nodes()]))
        write("recordings", PLAN, "plain", batch_size=16)

        contents = ray.data.read_binary_files(paths[:4], include_paths=True, override_num_blocks=1)
        features(contents, PLAN, channel=0).write_parquet(str(here / "by-ray"))

        manual = (ROOT / "docs/ray.md").read_text()
        exec("".join(re.findall(r"^```py\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)), {})

        # Tiny blocks reach the Parquet file while their task is still reading.
        ray.data.DataContext.get_current().target_max_block_size = 1
        table = pa.table({"file": paths, "number": range(len(paths))})
        numbered = ray.data.from_arrow([table[at : at + BLOCK] for at in range(0, CLIPS, BLOCK)])
        doomed = numbered.map_batches(
            meet_then_die_once, fn_args=[here], batch_format="pyarrow", batch_size=2
        )
        write(doomed, PLAN, "survived", path_column="file", batch_size=2)

        halves = ray.data.from_arrow([table[:BLOCK], table[BLOCK : 2 * BLOCK]])
        labelled = halves.map_batches(label_late, batch_format="pyarrow", batch_size=2)
        write(labelled, PLAN, "labelled", path_column="file", batch_size=2)


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    here = tmp_path_factory.mktemp("cluster").resolve()
    (here / "recordings").mkdir()
    rng = np.random.default_rng(0)
    for i in range(CLIPS):
        samples = rng.uniform(-0.5, 0.5, (3000 + 100 * i, 1 + i % 2))
        soundfile.write(here / f"recordings/{i:02}.wav", samples, 44100 if i % 3 else 16000)
    os.truncate(here / "recordings/07.wav", 2000)
    (here / "recordings/30.wav").write_text("some words, and no audio at all")

    # Not under `here`, since a socket's path may have only 107 bytes.
    scratch = tempfile.mkdtemp(prefix="ray", dir="/tmp")
    inherited = {key: os.environ[key] for key in ("PATH", "PYTHONPATH") if key in os.environ}
    private = {"HOME": scratch, "RAY_TMPDIR": scratch, "RAY_AUTH_TOKEN": secrets.token_hex()}
    with open(here / "log", "w") as log:
        program = subprocess.Popen(
            [sys.executable, __file__],
            cwd=here,
            env=inherited | private | SWITCHES,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            program.wait(2 * PATIENCE)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(program.pid, signal.SIGKILL)  # `ray stop` would end other people's clusters
        program.wait()
        shutil.rmtree(scratch, ignore_errors=True)
    assert program.returncode == 0, (here / "log").read_text()[-8000:]
    return here


def assert_rows(table, paths, **options):
    """Each of `paths` once, with what `extract` gives in this process."""
    expected = extract(pa.table({"path": sorted(map(str, paths))}), PLAN, **options)
    table = table.select(expected.column_names).sort_by("input")
    assert table.drop_columns("features").equals(expected.drop_columns("features"))
    actual, wanted = Batch.from_arrow(table).features, Batch.from_arrow(expected).features
    assert actual.offsets.tolist() == wanted.offsets.tolist()
    assert actual.values.tobytes() == wanted.values.tobytes()


def test_both_nodes_are_on_loopback(here):
    assert json.loads((here / "nodes").read_text()) == [LOOPBACK, LOOPBACK]


def test_a_folder_gives_the_commands_bits(here):
    command = Path(os.environ.get("SEQWAVE_CLI", ROOT / "build/release/cli/seqwave")).resolve()
    words = "features --preset kaldi --set n_mels=40 recordings -o npy/"
    assert subprocess.run([command, *words.split()], cwd=here).returncode == 1
    corpus = Corpus(here / "plain")
    assert (corpus.files, corpus.failed, corpus.plan.settings) == (CLIPS, 2, PLAN.settings)
    assert sorted(Path(path).name for path in corpus.errors()) == ["07.wav", "30.wav"]
    assert_rows(pq.read_table(here / "plain"), (here / "recordings").iterdir())
    rows, clips = corpus.read()
    assert len(clips) == CLIPS - 2
    for row, clip in zip(rows.to_pylist(), clips, strict=True):
        if row["source_rate"] == 16000 or os.uname().machine == "x86_64":
            assert clip.tobytes() == np.load(here / f"npy/{Path(row['input']).stem}.npy").tobytes()


def test_a_killed_worker_loses_and_doubles_no_row(here):
    (unfinished,) = json.loads((here / "killed").read_text())
    assert unfinished.endswith(".tmp")
    assert not list((here / "survived").glob(".*"))
    table = pq.read_table(here / "survived")
    assert table.sort_by("input")["number"].to_pylist() == list(range(CLIPS))
    assert len(table["node"].unique()) == 2
    assert_rows(table, (here / "recordings").iterdir())
    assert Corpus(here / "survived").files == CLIPS


def test_a_column_may_be_all_null_in_some_blocks(here):
    rows = Corpus(here / "labelled").read().rows.select(["number", "label"]).to_pylist()
    assert len(rows) == 2 * BLOCK - 1  # one file is bad
    assert {row["number"]: row["label"] for row in rows if row["label"]} == LABELS


def test_rays_own_reader_and_writer_serve_too_and_keep_the_settings(here):
    table = pq.read_table(here / "by-ray")
    assert_rows(table, sorted((here / "recordings").iterdir())[:4], channel=0)
    header = json.loads(table.schema.metadata[b"seqwave"])
    assert (header["settings"], header["reading"]) == (PLAN.settings, "channel=0")


def test_the_manuals_example_ran(here):
    assert Corpus(here / "features").files == CLIPS


if __name__ == "__main__":
    main()
