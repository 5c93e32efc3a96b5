"""The offsets of a ragged batch: always on the host, and on a GPU also where its values are."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from seqwave import _core
from seqwave._arrays import allocate
from seqwave._frameworks import CPU, Framework


class Offsets:
    """Takes over `host`. The device copy is enqueued on the current stream, and not waited for."""

    __slots__ = ("_device_copy", "_gpu", "_host_tensor", "host")

    def __init__(self, host: NDArray[np.int64], framework: Framework, device: int) -> None:
        host.flags.writeable = False
        self.host = host
        self._host_tensor = _core.tensor(host, "int64")
        self._gpu = None if device == CPU else (framework, device)
        self._device_copy: tuple[int, _core.Tensor] | None = None
        self._on_current_stream()

    def _on_current_stream(self) -> _core.Tensor | None:
        """The device's copy of the offsets, uploaded again if the current stream has changed.

        An allocator may reuse memory once its own stream is done with it, so a copy is safe to read
        only on the stream that allocated it. A captured graph gets a copy of its own, which only
        its replays fill.
        """
        if self._gpu is None:
            return None
        framework, device = self._gpu
        stream, copy = framework.stream(device), self._device_copy
        is_captured = framework.is_capturing(device)
        if copy is not None and copy[0] == stream and not is_captured:
            return copy[1]
        _, tensor = allocate(framework, self.host.shape, "int64", device)
        _core.upload_offsets(self._host_tensor, tensor, stream)
        if not is_captured:
            self._device_copy = (stream, tensor)
        return tensor

    def attach(self, values: _core.Tensor) -> _core.Tensor:
        """`values` with these offsets, as a ragged tensor."""
        return _core.ragged(values, self._host_tensor, self._on_current_stream())


class NestedOffsets(Offsets):
    """Paddle's two levels of LoD. `outer` groups the sequences, as these group the rows."""

    __slots__ = ("outer",)

    outer: Offsets


def from_lengths(name: str, lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    if (lengths < 0).any():
        first = int(np.argmax(lengths < 0))
        raise ValueError(f"{name}[{first}] is {lengths[first]}, but must not be negative")
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    if (offsets < 0).any():
        raise MemoryError(f"{name} adds up to {sum(lengths.tolist())}, which cannot be allocated")
    return offsets
