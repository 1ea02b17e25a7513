"""Linear algebra that BLAS cannot give: rows that round alike in any batch, and no GIL."""

import numpy as np

from nnstat._kernels.compiling import kernel


@kernel
def project(points: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """out += points·matrix."""
    for i in range(len(points)):
        for j in range(len(matrix)):
            value = points[i, j]
            for k in range(matrix.shape[1]):
                out[i, k] += value * matrix[j, k]


@kernel
def descend(points: np.ndarray, planes: np.ndarray, leaves: np.ndarray) -> None:
    """Each point's leaf in a complete tree of planes, each a normal and then a threshold.

    The children of plane k are 2k + 1, at or below the threshold, and 2k + 2.
    """
    for i in range(len(points)):
        node = 0
        while node < len(planes):
            height = -planes[node, -1]
            for j in range(points.shape[1]):
                height += planes[node, j] * points[i, j]
            node = 2 * node + 1 + (height > 0)
        leaves[i] = node - len(planes)


@kernel
def cholesky(matrix: np.ndarray) -> np.ndarray:
    """LAPACK's, in float32. NumPy's widens to float64, and SciPy's holds the GIL."""
    return np.linalg.cholesky(matrix)
