"""From files and folders to a list of files, by the command's rules."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]

_NAMES = """wav wave flac mp3 ogg oga opus mp2 mpga aif aiff aifc au snd caf w64 rf64 bwf sph nist
voc paf svx 8svx sf ircam pvf avr sds wve xi"""
EXTENSIONS = tuple(f".{name}" for name in _NAMES.split())


def _absolute(given: PathLike) -> str:
    """Links keep their names, except before "..", which leaves the folder that one points to."""
    if "://" in os.fspath(given):
        raise ValueError(
            f"the input {given!r} is a URL, but must be a path; "
            "pass ray.data.read_binary_files(url, include_paths=True) instead"
        )
    if not os.fspath(given):
        raise ValueError("an input is '', but must be a path")
    path = Path()
    for part in Path(given).absolute().parts:
        path = (path / part).resolve() if part == ".." else path / part
    return str(path)


def _search(folder: str, above: frozenset[tuple[int, int]]) -> Iterator[str]:
    status = os.stat(folder)
    if (identity := (status.st_dev, status.st_ino)) in above:  # a link that leads back up
        return
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
    for entry in entries:
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from _search(entry.path, above | {identity})
        elif entry.name.lower().endswith(EXTENSIONS):
            yield entry.path


def find(inputs: PathLike | Iterable[PathLike]) -> list[str]:
    """Absolute paths, sorted, each once."""
    found: set[str] = set()
    for path in map(_absolute, [inputs] if isinstance(inputs, str | os.PathLike) else inputs):
        found.update(_search(path, frozenset()) if os.path.isdir(path) else [path])
    if not found:
        raise ValueError("inputs holds no audio files")
    return sorted(found)
