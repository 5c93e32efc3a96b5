"""The Python and command-line interfaces as lines of text: names, positions and defaults.

A line of names.txt is a promise. After an addition, add the new lines that this prints:

    .venv-peers/bin/python tests/interface/names.py build/release/cli/seqwave
"""

import importlib
import inspect
import re
import subprocess
import sys
from collections.abc import Callable, Iterator

MODULES = [
    "seqwave",
    "seqwave.compat",
    "seqwave.compat.librosa",
    "seqwave.compat.librosa.feature",
    "seqwave.compat.torchaudio",
    "seqwave.compat.torchaudio.kaldi",
    "seqwave.onnx",
    "seqwave.ops",
    "seqwave.torch",
    "seqwave.ray",
    "seqwave.transformers",
]
MADE_BY_SEQWAVE = {"seqwave.SeqwaveWarning", "seqwave.Stream", "seqwave.StreamPool"}
SPECIAL = {"__call__", "__getitem__", "__iter__", "__len__"}


def parameters(name: str, function: Callable[..., object]) -> Iterator[str]:
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name != "self":
            place = f" at {position}" if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else ""
            text = str(parameter.replace(annotation=parameter.empty))
            yield f"{name}({re.sub(r' at 0x[0-9a-f]+', '', text)}){place}"


def members(cls: type) -> set[str]:
    ours = [base for base in cls.__mro__ if base.__module__.startswith("seqwave")]
    return {name for base in ours for name in vars(base) if name[0] != "_" or name in SPECIAL}


def python_names(name: str, value: object) -> Iterator[str]:
    yield name
    if callable(value) and name not in MADE_BY_SEQWAVE:
        yield from parameters(name, value)
    for member in members(value) if isinstance(value, type) else ():
        yield from python_names(f"{name}.{member}", getattr(value, member))


def command_names(program: str) -> Iterator[str]:
    def listed(pattern: str, *words: str) -> list[str]:
        text = subprocess.check_output([program, *words, "--help"], text=True)
        return re.findall(rf"^  ({pattern})  ", text, re.MULTILINE)

    for command in listed(r"\w+"):
        for option in listed("--.*?", command):
            yield f"seqwave {command} {option}"
            # The help lists a switch only by its plain name.
            negated = [program, command, off := f"--no-{option[2:]}", "--help"]
            if subprocess.run(negated, capture_output=True, check=False).returncode == 0:
                yield f"seqwave {command} {off}"


def describe(program: str) -> set[str]:
    lines = set(command_names(program))
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            lines.update(python_names(f"{module.__name__}.{name}", getattr(module, name)))
    return lines


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("\n".join(sorted(describe(sys.argv[1]))))
