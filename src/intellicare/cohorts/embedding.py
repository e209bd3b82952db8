"""UMAP on precomputed nearest neighbours."""

import numpy as np
from scipy import sparse

from intellicare.cohorts.neighbours import Neighbours

_EPOCHS = 200
_SPREAD, _MIN_DISTANCE, _NEGATIVE_SAMPLES = 1.0, 0.1, 5  # umap-learn's defaults


def compute_umap_embedding(
    anchors: sparse.csr_array, neighbours: Neighbours, dimensions: int, seed: int
) -> np.ndarray:
    """Return the embedding [anchors, dimensions]. `neighbours` must exclude the anchor itself."""
    anchor_count = anchors.shape[0]
    is_neighbour = neighbours.similarity > 0
    if not is_neighbour.any():
        return np.zeros((anchor_count, dimensions), np.float32)

    # Imported lazily: the imports are slow, and prediction does not call this function.
    from sklearn.utils.extmath import randomized_svd
    from umap import umap_

    # UMAP expects each point as its own first neighbour, and -1 for missing neighbours.
    rows = np.c_[np.arange(anchor_count), np.where(is_neighbour, neighbours.rows, -1)].astype(np.int32)
    distances = np.c_[np.zeros(anchor_count), 1 - neighbours.similarity].astype(np.float32)
    rng = np.random.RandomState(seed)
    graph, *_ = umap_.fuzzy_simplicial_set(
        anchors, rows.shape[1], rng, "dice", knn_indices=rows, knn_dists=distances
    )

    # Initialize by SVD: spectral initialization fails on tiny or disconnected graphs and scales poorly.
    scaled = anchors / np.sqrt(anchors.sum(axis=1))[:, None]
    vectors = randomized_svd(scaled.tocsr(), min(dimensions, *anchors.shape), random_state=rng)[0]
    initial_embedding = rng.normal(scale=1e-3 / np.sqrt(anchor_count), size=(anchor_count, dimensions))
    initial_embedding[:, : vectors.shape[1]] += vectors

    a, b = umap_.find_ab_params(_SPREAD, _MIN_DISTANCE)
    points, _ = umap_.simplicial_set_embedding(
        anchors,
        graph,
        n_components=dimensions,
        initial_alpha=1.0,
        a=a,
        b=b,
        gamma=1.0,
        negative_sample_rate=_NEGATIVE_SAMPLES,
        n_epochs=_EPOCHS,
        init=initial_embedding,
        random_state=rng,
        metric="dice",
        metric_kwds={},
        densmap=False,
        densmap_kwds={},
        output_dens=False,
        tqdm_kwds={"desc": "UMAP", "disable": False, "delay": 2, "mininterval": 1},
    )
    return points
