"""Writes a folder of Parquet files and its index, so that each is whole or absent."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from seqwave.ray import _format
from seqwave.ray._format import Part
from seqwave.ray._inputs import PathLike

_CLAIM = ".seqwave-claim"  # keeps a second job out of a folder that is still empty


@contextmanager
def claim(output: PathLike) -> Iterator[Path]:
    if "://" in os.fspath(output):
        raise ValueError(
            f"output is the URL {output!r}, but must be a folder; "
            "use features(...).write_parquet(url) instead"
        )
    folder = Path(output).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"output is {folder}, which holds files, but must be new or empty")
    (folder / _CLAIM).touch(exist_ok=False)
    try:
        yield folder
    finally:
        (folder / _CLAIM).unlink(missing_ok=True)


@contextmanager
def _draft(folder: Path) -> Iterator[Path]:
    hidden = folder / f".seqwave-{uuid.uuid4().hex}.tmp"
    try:
        yield hidden
    finally:
        hidden.unlink(missing_ok=True)


def _publish(draft: Path, name: str) -> None:
    with draft.open("r+b") as file:
        os.fsync(file.fileno())  # the node may be lost just after it reports success
    draft.replace(draft.with_name(name))


def _widened(table: Any, schema: Any) -> Any:
    """`table` with the columns of `schema` too, in types that hold the values of both."""
    try:
        return pa.concat_tables([schema.empty_table(), table], promote_options="permissive")
    except pa.ArrowTypeError as error:
        raise TypeError(f"a column's types in two blocks do not go together: {error}") from error


def _move_rows(draft: Path, writer: Any) -> None:
    with pq.ParquetFile(draft) as file:
        for group in range(file.num_row_groups):
            writer.write_table(_widened(file.read_row_group(group), writer.schema))
    draft.unlink()


def write_part(folder: Path, task: int, header: dict[str, Any], tables: Iterable[Any]) -> Part:
    """The name depends on the task alone, so a second attempt replaces the first."""
    part = Part(name=f"part-{task:06}.parquet", files=0, failed=0)
    with ExitStack() as stack:
        draft: Path | None = None
        writer: Any = None
        for table in filter(len, tables):
            if writer:
                table = _widened(table, writer.schema)
            # A file has one schema, so it starts again if, say, a column of nulls gets a type.
            if not writer or table.schema != writer.schema:
                if writer:
                    writer.close()
                earlier, draft = draft, stack.enter_context(_draft(folder))
                schema = table.schema.with_metadata({"seqwave": json.dumps(header)})
                # Features hardly repeat, so a dictionary of them is wasted work.
                writer = stack.enter_context(pq.ParquetWriter(draft, schema, use_dictionary=False))
                if earlier:
                    _move_rows(earlier, writer)
            writer.write_table(table)
            part["files"] += len(table)
            part["failed"] += len(table) - table["error"].null_count
        if draft:
            writer.close()
            _publish(draft, part["name"])
    return part


def finish(folder: Path, header: dict[str, Any], parts: Iterable[Part]) -> None:
    """The index comes last, and marks the folder as complete."""
    written = sorted((part for part in parts if part["files"]), key=lambda part: part["name"])
    for leftover in folder.glob(".seqwave-*.tmp"):  # of workers that were killed
        leftover.unlink(missing_ok=True)
    with _draft(folder) as draft:
        draft.write_bytes(json.dumps(header | {"parts": written}, indent=1).encode() + b"\n")
        _publish(draft, _format.INDEX)
