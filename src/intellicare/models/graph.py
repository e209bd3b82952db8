"""GraphCare's knowledge graph: the output of the `graph` stage and an input of training."""

from pathlib import Path
from typing import NamedTuple, Self

from torch import Tensor

from intellicare.models import serialization


class KnowledgeGraph(NamedTuple):
    groups: list[tuple[str, str]]  # G pairs of kind and code group
    own: Tensor  # [G], the entity index of each group's title
    triples: Tensor  # [M, 4]: group, head, relation, tail
    entities: Tensor  # [E, D], the mean embedding of the names merged into each
    relations: Tensor  # [R, D]

    def save(self, directory: Path) -> None:
        tensors = self._asdict()
        serialization.save_tensors(directory, "graph", {"groups": tensors.pop("groups")}, tensors)

    @classmethod
    def load(cls, directory: Path) -> Self:
        metadata, tensors = serialization.load_tensors(directory, "graph")
        return cls([(kind, group) for kind, group in metadata["groups"]], **tensors)
