"""From files and folders to a list of files, by the command's rules."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from seqwave import _core

PathLike = str | os.PathLike[str]

EXTENSIONS = tuple(f".{name}" for name in _core.audio_formats()["extensions"].split(","))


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


def _search(folders: list[str]) -> Iterator[str]:
    """Each file once, by its path with the fewest symbolic links."""
    seen: set[str] = set()
    links: list[str] = []

    def visit(path: str, real: str, is_folder: bool) -> Iterator[str]:
        if real in seen or not (is_folder or path.lower().endswith(EXTENSIONS)):
            return
        seen.add(real)
        if not is_folder:
            yield path
            return
        with os.scandir(path) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
        for entry in entries:
            if entry.is_symlink():
                links.append(entry.path)
            else:
                yield from visit(entry.path, os.path.join(real, entry.name), entry.is_dir())

    while folders:
        for path in sorted(folders, key=os.fsencode):
            yield from visit(path, os.path.realpath(path), os.path.isdir(path))
        folders, links = links, []


def find(inputs: PathLike | Iterable[PathLike]) -> list[str]:
    """Absolute paths, sorted, each once."""
    paths = set(map(_absolute, [inputs] if isinstance(inputs, str | os.PathLike) else inputs))
    folders = list(filter(os.path.isdir, paths))
    found = paths.difference(folders).union(_search(folders))
    if not found:
        raise ValueError("inputs holds no audio files")
    return sorted(found)
