"""Row-wise arithmetic that the rankers share."""

import numpy as np


def dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Rows of length 1; a zero row stays zero."""
    return vectors / (np.sqrt(dots(vectors, vectors))[:, None] + np.float32(1e-9))


def ratio(part: np.ndarray, whole: np.ndarray | float) -> np.ndarray:
    return part / np.maximum(whole, 1e-9)
