"""The plan Features."""

from __future__ import annotations

import contextlib
import numbers
import os
import types
import warnings
from collections.abc import Container
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from seqwave import _core, _options
from seqwave._arrays import Constant, Operand
from seqwave._frameworks import CPU, Array
from seqwave._functions import resample
from seqwave._long_clip import features_in_passes, is_long_clip
from seqwave._operator import Operator
from seqwave._plan import Plan
from seqwave._ragged import Batch, Ragged
from seqwave._tables import TABLES
from seqwave._warnings import SeqwaveWarning

_TABLE = TABLES["features"]
_STATISTICS = ("mean", "std")
_LONGEST_SETTINGS = 1 << 28  # one character more, and the library refuses the text


class Features(Plan):
    """Spectrograms, log-mels or cepstra in one pass, with the numbers of a well-known front end.

    `preset` is "whisper", "kaldi", "nemo", "librosa", "torchaudio", "kaldi_mfcc", "librosa_mfcc",
    "torchaudio_mfcc", "hifigan", "vits" or "lhotse". It is only a set of values for the options,
    any of which can be overridden; None turns one off. Samples are floats in [-1, 1], or int16. A
    dense result has the original's layout, and a ragged one frames as rows.

    >>> Features("whisper", n_mels=128)(np.zeros(16000, np.float32)).shape
    (128, 100)
    >>> Features("kaldi", n_mels=40)(Ragged(np.zeros(24000, np.int16), [0, 16000, 24000]))
    Ragged(float32 [146, 40], lengths=[98, 48])
    >>> Features("kaldi_mfcc", deltas=2)(np.zeros(16000, np.float32)).shape
    (98, 39)
    """

    _settings: str | None = None
    _sample_rate: int | None = None  # kept, because torch.compile cannot ask the library

    def __init__(self, preset: str, **overrides: Any) -> None:
        self._resolve({"preset": _options.text("preset", preset)}, overrides)

    def _resolve(self, base: dict[str, str], overrides: dict[str, Any]) -> None:
        lines, constants = [], {}
        for key, value in overrides.items():
            if key in _STATISTICS and isinstance(value, numbers.Real | list | tuple):
                lines.append(_list_setting(key, value))
            elif key in _TABLE.arrays and not isinstance(value, str | None):
                constants[_TABLE.arrays[key].key] = Constant.of(key, value)
            else:
                lines.append(_setting(key, value))
        self._make({**base, "overrides": "\n".join(lines)}, constants)

    def _make(
        self, options: dict[str, str], constants: dict[str, Constant], known: Container[str] = ()
    ) -> None:
        self._operator = Operator(_TABLE.name, options, constants)
        plan = self._operator.create(self._default_dtype, CPU)
        # The resolved settings are all that a pickle or a GPU's plan needs. But arrays, which
        # settings hold as lists with commas, take long to write, so those stay as they were given.
        if not constants and "," not in options.get("settings", ""):
            self._operator = Operator(_TABLE.name, {"settings": _core.features_settings(plan)}, {})
        self._operator.keep(plan, self._default_dtype, known)
        self._sample_rate = self._info()["sample_rate"]

    def __call__(
        self, x: Batch, out: Array | Ragged | None = None, *, sample_rate: int | None = None
    ) -> Batch:
        """The features of `x`. If its `sample_rate` is not the plan's, it is resampled with "hq".

        >>> Features("whisper")(np.zeros(44100, np.float32), sample_rate=44100).shape
        (80, 100)
        """
        rate = (
            self.sample_rate if sample_rate is None else _options.count("sample_rate", sample_rate)
        )
        if rate == self.sample_rate:
            return super().__call__(x, out)
        if out is None and is_long_clip(x, rate, self.sample_rate):
            plan = self._host_plan()
            return cast(Batch, features_in_passes(plan, self.time_major, x, rate, self.sample_rate))
        return super().__call__(resample(x, rate, self.sample_rate), out)

    @classmethod
    def _of(cls, preset: str | Features, overrides: dict[str, Any]) -> Features:
        """For a framework's layer, which takes a preset's name or a plan."""
        if not isinstance(preset, Features):
            return cls(preset, **overrides)
        return cls.from_settings(preset.settings, **overrides) if overrides else preset

    @classmethod
    def _from_table_options(cls, given: dict[str, Any]) -> Features:
        """From the options of the operator, which have shown their warnings already."""
        options, arrays = _TABLE.convert(given)
        constants = {_TABLE.arrays[role].key: Constant.of(role, a) for role, a in arrays.items()}
        features = cls.__new__(cls)
        with warnings.catch_warnings(action="ignore", category=SeqwaveWarning):
            features._make(cast(dict[str, str], options), constants)
        return features

    def _with_settings(self, overrides: dict[str, Any]) -> Features:
        """This plan with other settings. It warns only of what those change."""
        options, features = self._operator.options, Features.__new__(Features)
        lines = [options.get("overrides", ""), *(_setting(*item) for item in overrides.items())]
        constants = {
            k: v for k, v in (self._operator.constants or {}).items() if k not in overrides
        }
        known = _core.plan_warnings(self._host_plan())
        features._make(options | {"overrides": "\n".join(lines)}, constants, known)
        return features

    def _options(self) -> Any:
        """Every resolved setting as an attribute, those of later versions too."""
        lines = _core.plan_text(self._host_plan()).partition("(")[2].partition(")\n")[0].split(", ")
        pairs = (
            line.split("=", 1) for line in [*lines, *self.settings.splitlines()] if "=" in line
        )
        return types.SimpleNamespace(**{key: _value(text) for key, text in pairs})

    @classmethod
    def from_settings(cls, settings: str, **overrides: Any) -> Features:
        """The plan that `settings` describes, whether Python, C or the command wrote them.

        >>> Features.from_settings(Features("nemo", n_mels=64).settings).bands
        64
        """
        features = cls.__new__(cls)
        features._resolve({"settings": _options.text("settings", settings)}, overrides)
        return features

    @classmethod
    def load(cls, path: str | os.PathLike[str], **overrides: Any) -> Features:
        """`from_settings` on a file."""
        with Path(path).open(encoding="utf-8") as file:
            return cls.from_settings(file.read(_LONGEST_SETTINGS + 1), **overrides)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `settings` to a file."""
        Path(path).write_text(self.settings, encoding="utf-8")

    @property
    def settings(self) -> str:
        """Every resolved value, as versioned `key=value` text."""
        if "overrides" not in self._operator.options:
            return str(self._operator.options["settings"])
        if self._settings is None:
            self._settings = _core.features_settings(self._host_plan())
        return self._settings

    def filterbank(self, dtype: DTypeLike = np.float32) -> NDArray[Any]:
        """The mel bank as a matrix `[n_mels, n_fft//2 + 1]`, in float32 or float64."""
        shape = self._info()["n_mels"], self.n_fft // 2 + 1
        matrix = np.empty(shape, np.dtype(dtype).newbyteorder("="))
        _core.features_filterbank(self._host_plan(), Operand("dtype", matrix).tensor)
        return matrix

    @property
    def sample_rate(self) -> int:
        """The rate in Hz that the samples must have, unless a call gives their own."""
        return self._sample_rate or self._info()["sample_rate"]

    @property
    def n_fft(self) -> int:
        """The size of the transform."""
        return self._info()["n_fft"]

    @property
    def hop_length(self) -> int:
        """The samples from one frame to the next."""
        return self._info()["hop_length"]

    @property
    def bands(self) -> int:
        """The values in a row of the result, with its energy, deltas and stacked frames."""
        return self._info()["bands"]

    @property
    def time_major(self) -> bool:
        """Whether a dense result is `[..., frames, bands]`, and not `[..., bands, frames]`."""
        return self._info()["time_major"]

    @property
    def dtype(self) -> str:
        """The name of the result's type."""
        return self._info()["dtype"]

    def __repr__(self) -> str:
        return f"Features({', '.join(f'{key}={value}' for key, value in self._summary().items())})"

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state["attributes"].pop("_settings", None)
        return state

    def _host_plan(self) -> _core.Plan:
        return self._operator.plan(self._default_dtype, CPU)

    def _info(self) -> _core.FeaturesInfo:
        return _core.features_describe(self._host_plan())

    def _summary(self) -> dict[str, object]:
        return {key: value for key, value in self._info().items() if key != "n_mels"}


def _value(text: str) -> Any:
    """The reverse of `_setting`."""
    if "," in text:
        return np.array(text.split(","), np.float64)
    for convert in (int, float):
        with contextlib.suppress(ValueError):
            return convert(text)
    return {"true": True, "false": False, "none": None}.get(text, text)


def _list_setting(key: str, values: Any) -> str:
    listed = values if isinstance(values, list | tuple) else [values]
    return f"{key}={','.join(repr(_options.real(key, value)) for value in listed)}"


def _setting(key: str, value: Any) -> str:
    """One line of settings text. The library knows the keys, and what each takes."""
    if not key.isidentifier():
        raise ValueError(f"{key!r} is no option of Features")
    if key == "dtype" and not isinstance(value, str | None):
        name = str(value)
        value = name.removeprefix("torch.") if name.startswith("torch.") else np.dtype(value).name
    if isinstance(value, bool | np.bool_ | None):
        return f"{key}={str(value).lower()}"
    if isinstance(value, numbers.Integral):
        return f"{key}={_options.integer(key, value)}"
    if isinstance(value, numbers.Real):
        return f"{key}={float(value)!r}"
    if not isinstance(value, str):
        raise TypeError(
            f"{key} is of type {type(value).__name__}, but must be a number, a name, a bool or None"
        )
    if not value.isprintable():
        raise ValueError(f"{key} is {value!r}, but must be a name on one line")
    return f"{key}={_options.text(key, value)}"
