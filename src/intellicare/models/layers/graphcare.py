"""GraphCare (Jiang et al., 2024): attention over the knowledge subgraph of a stay's codes."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from intellicare.errors import InputError
from intellicare.features.sequences import RaggedTensor, SequenceBatch
from intellicare.models.layers.base import Blueprint, Network
from intellicare.models.layers.dropout import ByteDropout

ATTENTION_DECAY = 0.03  # visit attention is multiplied by exp(-ATTENTION_DECAY) for each later stay


def _group_unique_values(
    list_indices: Tensor, values: Tensor, list_count: int, value_count: int
) -> tuple[RaggedTensor, Tensor]:
    """Return each list's unique values, and their sorted keys `list_index * value_count + value`.

    All `values` must be less than `value_count`.
    """
    keys = (list_indices * value_count + values).unique()
    return RaggedTensor.from_list_indices(keys // value_count, keys % value_count, list_count), keys


def _average_vectors(lists: RaggedTensor, vectors: Tensor) -> Tensor:
    """Return the mean of the `vectors` that each list indexes, or zero for an empty list."""
    return embedding_bag(lists.values, vectors, lists.offsets, mode="mean", include_last_offset=True)


def _rescale_embeddings(vectors: Tensor) -> Tensor:
    """Centre unit-length `vectors` and scale them to the variance that weight initialization assumes."""
    return (vectors.float() - vectors.float().mean(0)) * vectors.shape[1] ** 0.5


class GraphCare(Network):
    scoring_batch_size = 16  # a stay's graph can have thousands of edges

    entities: Tensor  # [E, D]
    relations: Tensor  # [R, D]
    edges: Tensor  # [M, 3]: source, relation, target; each triple in both directions
    group_entities: Tensor  # [G], each group's entity
    group_nodes: Tensor  # with node_offsets, each group's entities
    node_offsets: Tensor
    group_edges: Tensor  # with edge_offsets, each group's edges
    edge_offsets: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        settings, vocabulary, graph = blueprint
        required_groups = [(kind, group) for kind, groups in vocabulary.items() for group in groups]
        if graph is None or not set(required_groups) <= set(graph.groups):
            raise InputError("graphcare needs a graph of these training stays' codes; run the graph stage")
        self.kind_offsets = [required_groups.index((kind, groups[0])) for kind, groups in vocabulary.items()]
        index_by_group = {group: index for index, group in enumerate(graph.groups)}
        group_indices = torch.tensor([index_by_group[group] for group in required_groups])
        new_indices = torch.full((len(index_by_group),), -1).index_copy(
            0, group_indices, torch.arange(len(group_indices))
        )
        triples = graph.triples[new_indices[graph.triples[:, 0]] >= 0]
        edge_groups = new_indices[triples[:, 0]].repeat(2)
        directed_edges = torch.cat([triples[:, 1:], triples[:, 1:].flip(1)])
        edges, edge_ids = directed_edges.unique(dim=0, return_inverse=True)
        group_entities, group_count = graph.own[group_indices], len(group_indices)
        nodes, _ = _group_unique_values(
            torch.cat([edge_groups, torch.arange(group_count)]),
            torch.cat([directed_edges[:, 0], group_entities]),
            group_count,
            len(graph.entities),
        )
        edges_by_group, _ = _group_unique_values(edge_groups, edge_ids, group_count, max(len(edges), 1))
        buffers = {
            "entities": _rescale_embeddings(graph.entities),
            "relations": _rescale_embeddings(graph.relations),
            "edges": edges,
            "group_entities": group_entities,
            "group_nodes": nodes.values,
            "node_offsets": nodes.offsets,
            "group_edges": edges_by_group.values,
            "edge_offsets": edges_by_group.offsets,
        }
        for name, tensor in buffers.items():
            self.register_buffer(name, tensor, persistent=False)

        width, self.width = settings.width, 2 * settings.width
        self.project = nn.Linear(graph.entities.shape[1], width)
        # Distinguishes the groups whose titles were merged into one entity.
        self.offsets = nn.Parameter(torch.zeros(group_count, width))
        self.node_attention, self.visit_attention = nn.Linear(width, width), nn.Linear(width, 1)
        nn.init.ones_(self.visit_attention.bias)  # messages are non-zero from the first step
        self.relation_weight = nn.Linear(width, 1)
        self.update = nn.Linear(width, width)
        self.dropout = ByteDropout(settings.dropout)

    def _project(self, table: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return the projections of the rows of `table` in `ids`, and each id's index into them."""
        unique_ids, inverse_indices = ids.unique(return_inverse=True)
        return self.project(table.index_select(0, unique_ids)), inverse_indices

    def forward(self, batch: SequenceBatch) -> tuple[Tensor, float]:
        stay_count, step_count, entity_count = len(batch.lengths), batch.step_count, len(self.entities)
        slots = torch.cat([lists.get_list_indices() for lists in batch.groups])  # stay * step_count + step
        groups = torch.cat(
            [lists.values + offset for lists, offset in zip(batch.groups, self.kind_offsets, strict=True)]
        )

        # A mention is an entity in one visit; a node is an entity in one stay's graph.
        group_items = RaggedTensor(self.group_nodes, self.node_offsets).take(groups)
        mentions, _ = _group_unique_values(
            slots[group_items.get_list_indices()], group_items.values, stay_count * step_count, entity_count
        )
        mention_slots = mentions.get_list_indices()
        keys, mention_nodes = (mention_slots // step_count * entity_count + mentions.values).unique(
            return_inverse=True
        )
        vectors, entity_indices = self._project(self.entities, keys % entity_count)
        x = vectors.index_select(0, entity_indices)  # [nodes, H]

        visits = _average_vectors(RaggedTensor(mention_nodes, mentions.offsets), x)  # [B * T, H]
        attention_logits = (
            x.index_select(0, mention_nodes) * self.node_attention(visits).index_select(0, mention_slots)
        ).sum(1)
        time_lags = batch.lengths[mention_slots // step_count] - 1 - mention_slots % step_count
        visit_weights = (
            self.visit_attention(visits)[:, 0].tanh().index_select(0, mention_slots)
            * (-ATTENTION_DECAY * time_lags).exp()
        )
        attention = x.new_zeros(len(x)).index_add(
            0, mention_nodes, (attention_logits * x.shape[1] ** -0.5).sigmoid() * visit_weights
        )

        group_items = RaggedTensor(self.group_edges, self.edge_offsets).take(groups)
        edges, _ = _group_unique_values(
            slots[group_items.get_list_indices()] // step_count,
            group_items.values,
            stay_count,
            max(len(self.edges), 1),
        )
        (source, relation, target), key_offsets = (
            self.edges[edges.values].T,
            edges.get_list_indices() * entity_count,
        )
        relations, relation = self._project(self.relations, relation)
        messages = (attention[:, None] * x).index_select(0, torch.searchsorted(keys, key_offsets + source))
        messages = (
            messages + (self.relation_weight(relations) * relations).index_select(0, relation)
        ).relu_()
        updated = self.update(
            x.index_add(0, torch.searchsorted(keys, key_offsets + target), messages)
        ).relu_()
        graph_state = _average_vectors(
            RaggedTensor.from_list_indices(
                keys // entity_count, torch.arange(len(keys), device=x.device), stay_count
            ),
            updated,
        )

        codes, _ = _group_unique_values(slots // step_count, groups, stay_count, len(self.group_entities))
        code_state = x.index_select(
            0,
            torch.searchsorted(
                keys, codes.get_list_indices() * entity_count + self.group_entities[codes.values]
            ),
        )
        code_state = code_state + self.offsets.index_select(0, codes.values)
        code_state = _average_vectors(
            RaggedTensor(torch.arange(len(code_state), device=x.device), codes.offsets), code_state
        )
        return self.dropout(torch.cat([graph_state, code_state], 1)), 0.0


def build_network(blueprint: Blueprint) -> Network:
    return GraphCare(blueprint)
