"""Reads a folder of Parquet files back, by its index."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from seqwave import Features, Ragged, _options
from seqwave.ray import _format
from seqwave.ray._format import Part
from seqwave.ray._inputs import PathLike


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
