"""The work on one batch. It knows nothing of Ray."""

import os
import stat
from typing import Any

import numpy as np
import pyarrow as pa

from seqwave import Features, Ragged
from seqwave._audio import BadFile, Recording, decode
from seqwave._warnings import warn
from seqwave.ray import _format


def _paths(table: Any, column: str) -> list[str | bytes | None]:
    if column not in table.column_names:
        raise ValueError(f"path_column is {column!r}, but the columns are {table.column_names}")
    paths: list[str | bytes | None] = table[column].to_pylist()
    if not all(isinstance(path, str | bytes | None) for path in paths):
        raise TypeError(f"the column {column!r} holds {table[column].type}, but must hold paths")
    return paths


def _other_columns(table: Any, path_column: str, own: list[str]) -> list[str]:
    others = [name for name in table.column_names if name not in (path_column, "bytes")]
    if taken := [name for name in others if name in own]:
        raise ValueError(f"the columns {taken} have names that the result needs; rename them")
    return others


def _read(path: str | bytes) -> bytes:
    try:
        if stat.S_ISREG(os.stat(path).st_mode):  # a pipe would block the task for good
            with open(path, "rb") as file:
                return file.read()
    except OSError as error:
        raise BadFile(f"cannot open it: {error.strerror}") from error
    except ValueError as error:
        raise BadFile("its path has a character that no file's name can have") from error
    raise BadFile("it is not a regular file")


def _contents(table: Any, row: int, path: str | bytes | None) -> bytes:
    if "bytes" in table.column_names:
        contents = table["bytes"][row].as_py()
        if not isinstance(contents, bytes | None):
            raise TypeError(
                f"the column 'bytes' holds {table['bytes'].type}, but must hold files' contents"
            )
        return contents or b""
    if path is None:
        raise BadFile("its path is null")
    return _read(path)


def _compute(plan: Features, recordings: dict[int, Recording], errors: dict[int, str]) -> Ragged:
    """One call for all. A clip that the plan refuses moves from `recordings` to `errors`."""
    if recordings:
        try:
            return plan(Ragged.from_list(found.samples for found in recordings.values()))
        except ValueError:
            for row in list(recordings):
                try:
                    plan(recordings[row].samples)
                except ValueError as error:
                    errors[row] = str(error)
                    del recordings[row]
    return plan(Ragged.from_list(found.samples for found in recordings.values()))


def _printable(path: str | bytes | None) -> str | None:
    return None if path is None else os.fsencode(path).decode(errors="backslashreplace")


def extract(
    table: Any, plan: Features, *, channel: int | None = None, path_column: str = "path"
) -> Any:
    """A pyarrow table of paths to one of features, row for row.

    A column `bytes`, if there is one, is decoded in place of the file. Other columns are kept. A
    bad file has its cause in `error`, and no frames. The column `features` is the very memory that
    the plan wrote.
    """
    schema = _format.schema(plan, channel)
    paths = _paths(table, path_column)
    others = _other_columns(table, path_column, schema.names)
    recordings, errors = {}, {}
    for row, path in enumerate(paths):
        try:
            recordings[row] = decode(_contents(table, row, path), plan.sample_rate, channel)
        except BadFile as error:
            errors[row] = str(error)
    result = _compute(plan, recordings, errors)

    counts = np.zeros((len(_format.COUNTS), len(paths)), np.int64)
    for (row, found), frames in zip(recordings.items(), result.lengths, strict=True):
        counts[:, row] = frames, len(found.samples), found.source_rate, found.source_channels
    failed = np.array([row in errors for row in range(len(paths))], bool)
    columns = [
        [_printable(path) for path in paths],
        [errors.get(row) for row in range(len(paths))],
        *(pa.array(column, mask=failed) for column in counts),
        Ragged(result.values, np.append(0, counts[0].cumsum())).to_arrow(),
    ]
    rows = pa.table(columns, schema=schema)
    for name in others:
        rows = rows.append_column(table.field(name), table[name])
    warnings = [recordings[row].warning if row in recordings else None for row in range(len(paths))]
    if "warning" not in others:
        return rows.append_column("warning", pa.array(warnings, pa.string()))
    for path, warning in zip(paths, warnings, strict=True):
        if warning:
            warn(f"{_printable(path)}: {warning}")
    return rows
