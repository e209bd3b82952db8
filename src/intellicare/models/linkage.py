"""Average-linkage clustering by cosine distance, in memory linear in the number of points."""

import torch
from torch import Tensor
from tqdm import tqdm

BLOCK_SIZE = 512  # rows of the similarity matrix in memory at a time


def cluster_by_average_linkage(vectors: Tensor, max_distance: float) -> Tensor:
    """Return the cluster index of each of the unit `vectors`, numbered in order of first occurrence.

    The mean cosine similarity of two clusters is the dot product of their means, so no pairwise matrix is
    stored. Average linkage is reducible (a merge never decreases the minimum distance to a third
    cluster), so all mutual nearest neighbours can merge in one iteration, and a cluster with no neighbour
    within `max_distance` is final.
    """
    means, sizes = vectors.float().clone(), torch.ones(len(vectors), 1)
    parents, nearest, similarities = (
        torch.arange(len(vectors)),
        torch.arange(len(vectors)),
        torch.zeros(len(vectors)),
    )
    active = stale = torch.arange(len(vectors))
    while len(active) > 1:
        candidates = means[active]
        for rows in tqdm(stale.split(BLOCK_SIZE), "merging names", unit="block", leave=False, delay=2):
            cosines = means[rows] @ candidates.T
            cosines[torch.arange(len(rows)), torch.searchsorted(active, rows)] = -torch.inf
            similarities[rows], candidate_indices = cosines.max(1)
            nearest[rows] = active[candidate_indices]
        active = active[similarities[active] >= 1 - max_distance]
        if len(active) < 2:
            break
        # Rounding can produce a neighbour that is already final, or a cycle with no mutual pair.
        linked = active[torch.isin(nearest[active], active)]
        pairs = linked[(nearest[nearest[linked]] == linked) & (linked < nearest[linked])]
        if len(linked) and not len(pairs):
            pairs = linked[similarities[linked].argmax(0, keepdim=True)]
        merge_targets, merge_sources = (
            torch.minimum(pairs, nearest[pairs]),
            torch.maximum(pairs, nearest[pairs]),
        )
        means[merge_targets] = torch.lerp(
            means[merge_targets],
            means[merge_sources],
            sizes[merge_sources] / (sizes[merge_targets] + sizes[merge_sources]),
        )
        sizes[merge_targets] += sizes[merge_sources]
        parents[merge_sources] = merge_targets
        active = active[~torch.isin(active, merge_sources)]
        unchanged = active[~torch.isin(active, merge_targets)]
        stale = active[torch.isin(active, merge_targets) | ~torch.isin(nearest[active], unchanged)]
    while not torch.equal(parents, parents[parents]):
        parents = parents[parents]
    return parents.unique(return_inverse=True)[1]
