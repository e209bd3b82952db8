import zlib

import numpy as np
import pandas as pd
import pytest
import support
import torch

from intellicare import tables
from intellicare.models.encoder import train_encoder
from intellicare.models.graph_building import build_graph, select_training_groups
from intellicare.models.targets import Targets
from intellicare.models.triples import Triple

SMALL_ENCODER_OVERRIDES = {
    "encoder.embedding": 8,
    "encoder.width": 16,
    "encoder.dropout": 0.1,
    "encoder.epochs": 8,
    "encoder.batch_size": 64,
    "encoder.learning_rate": 0.01,
    "encoder.graphcare": {"epochs": 6, "batch_size": 64, "learning_rate": 0.01},
}


def embed_randomly(texts):
    """Return a random unit vector for each of `texts`, seeded by the text."""
    vectors = np.stack([np.random.default_rng(zlib.crc32(text.encode())).normal(size=48) for text in texts])
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def build_small_graph(visits):
    columns = zip(tables.CODE_KINDS, tables.GROUP_COLUMNS, strict=True)
    rows = {
        (kind, group, f"title of {group}")
        for kind, column in columns
        for row in visits[column]
        for group in row
    }
    groups = select_training_groups(visits, pd.DataFrame(sorted(rows), columns=tables.GROUPS.names))
    triples = [
        Triple(
            group_index, title, f"relation {triple_index}", f"entity {(3 * group_index + triple_index) % 50}"
        )
        for group_index, title in enumerate(groups["title"])
        for triple_index in range(3 if group_index % 5 != 4 else 0)
    ]
    return build_graph(groups, triples, embed_randomly, 0.15)


@pytest.fixture(scope="session")
def embed():
    return embed_randomly


@pytest.fixture(scope="session")
def train():
    """A function that trains a small encoder and returns it with its learning curves."""

    def train_small_encoder(name, visits, task="mortality", seed=0, events=None, **settings):
        params = support.make_params(
            SMALL_ENCODER_OVERRIDES | {f"encoder.{key}": value for key, value in settings.items()}
        )
        graph = build_small_graph(visits) if name == "graphcare" else None
        targets = Targets.from_visits(visits, task)
        return train_encoder(
            name, visits, targets, params.encoder, seed, torch.device(support.DEVICE), graph, events
        )

    return train_small_encoder
