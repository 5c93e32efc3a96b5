"""A folder of Parquet files and its index: writing it, and reading it back."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from seqwave import Features, Ragged, _options
from seqwave.ray import _format
from seqwave.ray._inputs import PathLike

_CLAIM = ".seqwave-claim"  # keeps a second job out of a folder that is still empty


class Part(TypedDict):
    name: str
    files: int
    failed: int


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
def _whole_or_absent(path: Path) -> Iterator[BinaryIO]:
    hidden = path.with_name(f".seqwave-{uuid.uuid4().hex}.tmp")
    try:
        with hidden.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # the node may be lost just after it reports success
        hidden.replace(path)
    finally:
        hidden.unlink(missing_ok=True)


def write_part(folder: Path, task: int, header: dict[str, Any], tables: Iterable[Any]) -> Part:
    """The name depends on the task alone, so a second attempt replaces the first."""
    part = Part(name=f"part-{task:06}.parquet", files=0, failed=0)
    with ExitStack() as stack:
        writer = None
        for table in filter(len, tables):
            if writer is None:
                file = stack.enter_context(_whole_or_absent(folder / part["name"]))
                schema = table.schema.with_metadata({"seqwave": json.dumps(header)})
                # Features hardly repeat, so a dictionary of them is wasted work.
                writer = stack.enter_context(pq.ParquetWriter(file, schema, use_dictionary=False))
            writer.write_table(table.cast(writer.schema))
            part["files"] += len(table)
            part["failed"] += len(table) - table["error"].null_count
    return part


def finish(folder: Path, header: dict[str, Any], parts: Iterable[Part]) -> None:
    """The index comes last, and marks the folder as complete."""
    written = sorted((part for part in parts if part["files"]), key=lambda part: part["name"])
    for leftover in folder.glob(".seqwave-*.tmp"):  # of workers that were killed
        leftover.unlink(missing_ok=True)
    with _whole_or_absent(folder / _format.INDEX) as file:
        file.write(json.dumps(header | {"parts": written}, indent=1).encode() + b"\n")


class Batch(NamedTuple):
    """Files that gave features. Row `i` of the pyarrow table describes `features[i]`."""

    rows: Any
    features: Ragged

    @classmethod
    def from_arrow(cls, table: Any) -> "Batch":
        """Views a table of the pipeline's rows, without those of bad files."""
        good = table["error"].is_null()
        every = Ragged.from_arrow(table["features"])
        # A bad file has no frames, so only its offset has to go.
        offsets = every.offsets[np.append(True, np.asarray(good, bool))]
        rows = table.drop_columns(["error", "features"]).filter(good)
        return cls(rows, Ragged(every.values, offsets))


class Corpus:
    """What `write` left in a folder. `plan` made it; `failed` of its `files` were bad."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        index = _read_index(self.folder / _format.INDEX)
        self.plan = Features.from_settings(index["settings"])
        reading = index["reading"].removeprefix("channel=")
        self.channel = None if reading == "mix" else int(reading)
        self.files: int = sum(part["files"] for part in index["parts"])
        self.failed: int = sum(part["failed"] for part in index["parts"])
        self._parts: list[Part] = index["parts"]
        if missing := {part["name"] for part in self._parts} - set(os.listdir(self.folder)):
            raise FileNotFoundError(
                f"{self.folder} lacks {len(missing)} of its parts, such as {min(missing)}; "
                "it must be on storage that every node shares"
            )

    def __repr__(self) -> str:
        return f"Corpus({str(self.folder)!r}, files={self.files}, failed={self.failed})"

    def batches(self, batch_size: int = 256) -> Iterator[Batch]:
        """Up to `batch_size` files at a time, for a corpus of any size."""
        _options.count("batch_size", batch_size)
        for part in self._parts:
            with self._open(part) as file:
                for rows in file.iter_batches(batch_size):
                    if (batch := Batch.from_arrow(pa.table(rows))).features:
                        yield batch

    def read(self) -> Batch:
        """Everything at once."""
        tables = [self._read(part) for part in self._parts]
        tables = tables or [_format.schema(self.plan, self.channel).empty_table()]
        return Batch.from_arrow(pa.concat_tables(tables, promote_options="permissive"))

    def errors(self) -> dict[str, str]:
        """The cause for each bad file, by its path."""
        tables = (self._read(part, ["input", "error"]) for part in self._parts if part["failed"])
        return {
            row["input"]: row["error"]
            for table in tables
            for row in table.filter(table["error"].is_valid()).to_pylist()
        }

    def _read(self, part: Part, columns: list[str] | None = None) -> Any:
        with self._open(part) as file:
            return file.read(columns)

    def _open(self, part: Part) -> Any:
        path = self.folder / part["name"]
        try:
            file = pq.ParquetFile(path)
        except pa.ArrowInvalid as error:
            raise ValueError(f"{path} is damaged: {error}") from error
        if (rows := file.metadata.num_rows) != part["files"]:
            raise ValueError(f"{path} has {rows} rows, but {part['files']} were written")
        return file


def _read_index(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise FileNotFoundError(
            f"{path} is missing, so `write` did not make this folder, or did not finish"
        )
    try:
        index = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    if not isinstance(index, dict) or index.get("format") != _format.NAME:
        raise ValueError(f"{path} is no index of the format {_format.NAME}")
    if (version := index.get("version")) != _format.VERSION:
        raise ValueError(
            f"{path} has format version {version!r}, and this release reads {_format.VERSION}"
        )
    _check_fields(path, index, {"settings": str, "reading": str, "parts": list})
    for part in index["parts"]:
        _check_fields(path, part, Part.__annotations__)
    return index


def _check_fields(path: Path, record: object, kinds: dict[str, type]) -> None:
    for key, kind in kinds.items():
        value = record.get(key) if isinstance(record, dict) else None
        if type(value) is not kind:
            raise ValueError(
                f"{path} is damaged: {key} is {value!r}, but must be of type {kind.__name__}"
            )
