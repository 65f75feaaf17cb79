"""Locality preserving projection (He and Niyogi; equations 12-16 of the FFDBN paper).

It finds the linear map that keeps neighbours together: the smallest solutions of
`F' L F a = b F' D F a`, where D is the degree matrix and L the Laplacian of a heat-kernel graph
on each row's nearest neighbours.
"""

import numpy as np
from scipy import linalg, sparse
from sklearn.neighbors import kneighbors_graph

from bearingwatch.models.arrays import Floats
from bearingwatch.models.networks.network import Affine

# Directions with less than this share of the largest variance make the problem singular.
RANK_TOLERANCE = 1e-6
# A ridge, as a share of the mean variance, so that directions of mere noise are not chosen.
RIDGE = 0.001


def neighbour_graph(rows: Floats, weights: Floats, neighbours: int) -> sparse.csr_array:
    """Symmetric sparse affinities: the heat kernel, scaled by the weights of both ends."""
    graph = sparse.csr_array(
        kneighbors_graph(rows, min(neighbours, len(rows) - 1), mode="distance")
    )
    squared = graph.data**2
    graph.data = np.exp(-squared / (2 * squared.mean() or 1))
    roots = sparse.diags_array(np.sqrt(weights))
    return roots @ graph.maximum(graph.T) @ roots


def fit_lpp(rows: Floats, weights: Floats, dimensions: int, neighbours: int = 12) -> Affine:
    """The projection, with unit variance in each output.

    Outputs beyond the rank of the data are zero, so there are always `dimensions` of them.
    """
    rows = rows.astype(np.float64)
    projection = np.zeros((rows.shape[1], dimensions))
    centre = rows[0]
    if np.ptp(rows, axis=0).any():
        graph = neighbour_graph(rows, weights, neighbours)
        graph /= graph.sum()
        centre = graph.sum(axis=1) @ rows
        found = _smallest_solutions(rows - centre, graph)[:, :dimensions]
        projection[:, : found.shape[1]] = found
    return Affine(projection.astype(np.float32), (-centre @ projection).astype(np.float32))


def _smallest_solutions(centred: Floats, graph: sparse.csr_array) -> Floats:
    spread = centred.T @ (graph.sum(axis=1)[:, None] * centred)
    roughness = spread - centred.T @ (graph @ centred)
    variances, axes = linalg.eigh(spread)
    axes = axes[:, variances > RANK_TOLERANCE * variances[-1]]
    ridge = RIDGE * variances.mean() * np.eye(axes.shape[1])
    _, vectors = linalg.eigh(axes.T @ roughness @ axes + ridge, axes.T @ spread @ axes)
    solutions: Floats = axes @ vectors
    # An eigenvector's sign is arbitrary; fixing it keeps a drawn map from flipping at random.
    largest = np.abs(solutions).argmax(axis=0)
    solutions *= np.sign(solutions[largest, np.arange(len(largest))])
    return solutions
