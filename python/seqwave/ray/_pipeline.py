"""The steps as Ray Data runs them. Scheduling, back pressure and retries are Ray's."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from seqwave import Features, _options
from seqwave.ray import _format, _inputs, _writing
from seqwave.ray._corpus import Corpus
from seqwave.ray._extract import extract
from seqwave.ray._format import Part
from seqwave.ray._inputs import PathLike

# A block is one task and one Parquet file: enough of them to spread, none too costly to redo.
_BLOCKS = 256
_MAX_BLOCK_FILES = 1024


def _dataset_of(paths: list[str], column: str, batch_size: int) -> Any:
    import ray.data

    size = max(batch_size, min(len(paths) // _BLOCKS, _MAX_BLOCK_FILES))
    names = list(map(os.fsencode, paths))  # which need not be UTF-8
    return ray.data.from_arrow(
        [pa.table({column: names[at : at + size]}) for at in range(0, len(names), size)]
    )


def features(
    inputs: PathLike | Iterable[PathLike] | Any,
    plan: Features,
    *,
    channel: int | None = None,
    path_column: str = "path",
    batch_size: int = 32,
    **map_options: Any,
) -> Any:
    """A lazy Dataset with a row for each file: `extract` over batches of `batch_size` files.

    `inputs` is a file or folder, several of them, or a Dataset with paths in `path_column`.
    `map_options` go to `Dataset.map_batches`.
    """
    import ray.data

    _format.schema(plan, channel)  # a mistake is reported here, and not by every task
    _options.count("batch_size", batch_size)
    if not isinstance(inputs, ray.data.Dataset):
        inputs = _dataset_of(_inputs.find(inputs), path_column, batch_size)
    dataset: Any = inputs
    return dataset.map_batches(
        extract,
        fn_kwargs={"plan": plan, "channel": channel, "path_column": path_column},
        batch_format="pyarrow",
        batch_size=batch_size,
        zero_copy_batch=True,
        **map_options,
    )


def _sink(folder: Path, header: dict[str, Any]) -> Any:
    import ray.data
    from ray.data.block import BlockAccessor

    class Parts(ray.data.Datasink):  # type: ignore[misc]
        """Unlike `write_parquet`, it leaves no partial file under a final name."""

        def write(self, blocks: Iterable[Any], ctx: Any) -> Part:
            tables = (BlockAccessor.for_block(block).to_arrow() for block in blocks)
            return _writing.write_part(folder, ctx.task_idx, header, tables)

        def on_write_complete(self, write_result: Any) -> None:
            _writing.finish(folder, header, write_result.write_returns)

    return Parts()


def write(
    inputs: PathLike | Iterable[PathLike] | Any,
    plan: Features,
    output: PathLike,
    *,
    channel: int | None = None,
    **options: Any,
) -> Corpus:
    """Runs `features` into a new folder of Parquet files, which every node must see.

    A bad file stops nothing, so look at the result's `failed` and `errors()`.
    """
    header = _format.header(plan, channel)
    with _writing.claim(output) as folder:
        features(inputs, plan, channel=channel, **options).write_datasink(_sink(folder, header))
    return Corpus(folder)
