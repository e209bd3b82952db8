"""Build GraphCare's graph from text triples, merging synonymous entities and relations."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from intellicare.errors import InputError
from intellicare.features.sequences import collect_vocabulary
from intellicare.models.graph import KnowledgeGraph
from intellicare.models.linkage import cluster_by_average_linkage
from intellicare.models.triples import Triple, normalize_name

type EmbedFunction = Callable[[list[str]], np.ndarray]


def select_training_groups(visits: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `groups` (tables.GROUPS) that occur in training stays."""
    vocabulary = collect_vocabulary(visits[visits["split"] == "train"])
    if not vocabulary:
        raise InputError("encoders: graphcare needs codes, and no training stay has any; use another encoder")
    pairs = [(kind, group) for kind, names in vocabulary.items() for group in names]
    return pd.DataFrame(pairs, columns=["kind", "group"]).merge(groups, validate="one_to_one")


def _merge_synonyms(names: list[str], embed: EmbedFunction, max_distance: float) -> tuple[Tensor, Tensor]:
    """Return the cluster index of each of `names`, and the mean embedding of each cluster."""
    name_indices, unique_names = pd.factorize(pd.Series([normalize_name(name) for name in names]), sort=True)
    vectors = torch.tensor(embed(list(unique_names)))
    clusters = cluster_by_average_linkage(vectors, max_distance)
    cluster_sizes = clusters.bincount()[:, None]
    means = (
        vectors.new_zeros(len(cluster_sizes), vectors.shape[1]).index_add_(0, clusters, vectors)
        / cluster_sizes
    )
    return clusters[torch.tensor(name_indices)], means.half()  # every saved model includes a copy


def build_graph(
    groups: pd.DataFrame, triples: list[Triple], embed: EmbedFunction, max_distance: float
) -> KnowledgeGraph:
    """Build the graph from non-empty `triples`. A group without triples is an isolated node."""
    group_indices, heads, relation_names, tails = zip(*triples, strict=True)
    entity_ids, entities = _merge_synonyms([*groups["title"], *heads, *tails], embed, max_distance)
    relation_ids, relations = _merge_synonyms(list(relation_names), embed, max_distance)
    title_entity_ids, head_ids, tail_ids = entity_ids.split([len(groups), len(triples), len(triples)])
    rows = torch.stack([torch.tensor(group_indices), head_ids, relation_ids, tail_ids], 1).unique(dim=0)
    return KnowledgeGraph(
        list(zip(groups["kind"], groups["group"], strict=True)),
        title_entity_ids.clone(),
        rows,
        entities,
        relations,
    )
