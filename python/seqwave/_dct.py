"""The matrix that makes cepstra, for those who need it as an array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def dct_matrix(cepstra: int, bands: int, dct_type: int, norm: str | None) -> NDArray[Any]:
    """The first rows of `scipy.fft.dct`'s matrix."""
    k, n = np.ogrid[:cepstra, :bands]
    # The term at a point of symmetry counts once, and the others twice.
    edge = np.sqrt(0.5) if norm else 0.5
    if dct_type == 1:
        period = bands - 1
        matrix = 2 * np.cos(np.pi * k * n / period) * np.where(n % period, 1, edge)
        matrix *= np.where(k % period, 1, edge) if norm else 1
    elif dct_type == 2:
        period = bands
        matrix = 2 * np.cos(np.pi * k * (n + 0.5) / period) * (np.where(k, 1, edge) if norm else 1)
    else:
        period = bands
        matrix = 2 * np.cos(np.pi * (k + 0.5) * n / period) * np.where(n, 1, edge)
    return np.asarray(matrix / np.sqrt(2 * period) if norm else matrix)


def lifter_weights(cepstra: int, lifter: float, offset: int) -> NDArray[Any]:
    return np.asarray(
        1 + lifter / 2 * np.sin(np.pi * (np.arange(cepstra) + offset) / (lifter or 1))
    )
