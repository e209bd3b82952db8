"""Benchmark training at the paper's sizes, on synthetic stays with MIMIC-III's code group counts."""

import numpy as np
import pandas as pd
import pytest
import support
import torch
from torch import nn

from intellicare import tables
from intellicare.features.sequences import CodeSequences, collect_vocabulary
from intellicare.models.encoder import TrainedEncoder, train_encoder
from intellicare.models.encoder_inputs import EncoderBatch
from intellicare.models.graph_building import build_graph
from intellicare.models.layers.base import Blueprint
from intellicare.models.linkage import cluster_by_average_linkage
from intellicare.models.targets import Targets
from intellicare.models.triples import Triple

CPU = torch.device("cpu")
BATCH_SIZE = 256
GROUP_COUNTS = ((12, 280), (4, 220), (27, 200))  # (groups per stay, vocabulary size) per kind
SEQUENCE_LENGTHS = [1, 3]  # the paper's single stay, and a stay with two prior stays


def make_mimic_like_visits(stay_count, stays_per_patient=1):
    rng, rows = np.random.default_rng(0), np.arange(stay_count)
    visits = pd.DataFrame(
        {
            "patient_id": (rows // stays_per_patient).astype(str),
            "day": (rows % stays_per_patient).astype(float),
            "split": np.array([*["train"] * 8, "valid", "test"])[rows // stays_per_patient % 10],
            "mortality": (rng.random(stay_count) < 0.12).astype(int),
        }
    )
    for column, (groups_per_stay, vocabulary_size) in zip(tables.GROUP_COLUMNS, GROUP_COUNTS, strict=True):
        # Sample without replacement from a Zipf-like distribution (Gumbel top-k).
        group_indices = (
            rng.gumbel(size=(stay_count, vocabulary_size)) - np.log(np.arange(vocabulary_size) + 5)
        ).argsort()[:, -groups_per_stay:]
        visits[column] = list(
            np.array([f"{column} {number}" for number in range(vocabulary_size)], object)[group_indices]
        )
    return visits


def make_inputs(sequence_length):
    visits = make_mimic_like_visits(BATCH_SIZE * sequence_length, sequence_length)
    vocabulary, rows = (
        collect_vocabulary(visits),
        torch.arange(sequence_length - 1, BATCH_SIZE * sequence_length, sequence_length),
    )
    settings = support.make_params({"encoder.history": sequence_length - 1}).encoder
    labels = torch.tensor(visits["mortality"].to_numpy())[rows]
    torch.manual_seed(0)
    return (
        Blueprint(settings, vocabulary, None),
        CodeSequences(visits, vocabulary, sequence_length - 1),
        rows,
        labels,
    )


def build_training_step(name, sequence_length):
    """Return a training step function. Unlike the PyHealth step, it includes batch construction."""
    blueprint, codes, rows, labels = make_inputs(sequence_length)
    encoder = TrainedEncoder(name, blueprint, 2)
    with torch.no_grad():
        encoder.eval().network.refit(codes.get_batch(rows, CPU), 0)
    optimizer = torch.optim.Adam(encoder.train().parameters(), 1e-3, fused=True)

    def run_step():
        logits, penalty = encoder(EncoderBatch(codes.get_batch(rows, CPU)))
        (nn.functional.cross_entropy(logits, labels) + penalty).backward()
        optimizer.step()
        optimizer.zero_grad()

    return run_step


def build_pyhealth_step(name, sequence_length):
    from pyhealth import models

    blueprint, codes, rows, labels = make_inputs(sequence_length)
    dropout = blueprint.settings.dropout
    create_layer = {
        "stagenet": lambda: models.StageNetLayer(32, chunk_size=32),
        "concare": lambda: models.ConCareLayer(32, hidden_dim=128, dropout=dropout),
        "grasp": lambda: models.GRASPLayer(32, hidden_dim=128, cluster_num=4, dropout=dropout),
    }[name]
    layers = nn.ModuleList(create_layer() for _ in GROUP_COUNTS)
    embeddings = nn.ModuleList(nn.Embedding(vocabulary_size, 32) for _, vocabulary_size in GROUP_COUNTS)
    classifier = nn.Linear(3 * layers[0].hidden_dim, 2)
    optimizer = torch.optim.Adam(nn.ModuleList([layers, embeddings, classifier]).parameters(), 1e-3)
    tokens = [
        groups.values.view(BATCH_SIZE, sequence_length, -1) for groups in codes.get_batch(rows, CPU).groups
    ]

    def run_step():
        outputs = [
            layer(embed(ids).sum(2)) for layer, embed, ids in zip(layers, embeddings, tokens, strict=True)
        ]
        hidden_states = torch.cat(outputs if name == "grasp" else [output[0] for output in outputs], 1)
        penalty = sum(output[1] for output in outputs) if name == "concare" else 0
        optimizer.zero_grad()
        (nn.functional.cross_entropy(classifier(hidden_states), labels) + penalty).backward()
        optimizer.step()

    return run_step


def time_step(benchmark, encoder_name, sequence_length, step):
    benchmark.group = (
        f"{encoder_name} step, {sequence_length} stays" if sequence_length > 1 else f"{encoder_name} step"
    )
    benchmark.pedantic(step, rounds=30 if encoder_name == "stagenet" else 5, warmup_rounds=1)


@pytest.mark.parametrize("sequence_length", SEQUENCE_LENGTHS)
@pytest.mark.parametrize("name", ["stagenet", "concare", "grasp", "safari"])
def test_training_step_ours(benchmark, name, sequence_length):
    time_step(benchmark, name, sequence_length, build_training_step(name, sequence_length))


@pytest.mark.parametrize("sequence_length", SEQUENCE_LENGTHS)
@pytest.mark.parametrize("name", ["stagenet", "concare", "grasp", "safari"])
def test_training_step_peer(benchmark, name, sequence_length):
    """PyHealth has no SAFARI, so SAFARI is compared with our ConCare."""
    step = (
        build_training_step("concare", sequence_length)
        if name == "safari"
        else build_pyhealth_step(name, sequence_length)
    )
    time_step(benchmark, name, sequence_length, step)


def sample_unit_vectors(count, generator):
    return nn.functional.normalize(torch.randn(count, 384, generator=generator))


def make_mimic_like_graph(visits):
    """Return a graph with the default number of triples per group and no mergeable entities."""
    pairs = [(kind, group, group) for kind, groups in collect_vocabulary(visits).items() for group in groups]
    groups, rng = pd.DataFrame(pairs, columns=tables.GROUPS.names), np.random.default_rng(0)
    triples = [
        Triple(index, title, f"relation {rng.integers(300)}", f"entity {rng.integers(4000)}")
        for index, title in enumerate(groups["title"])
        for _ in range(support.make_params().graph.triples_per_code)
    ]
    return build_graph(
        groups, triples, lambda names: sample_unit_vectors(len(names), torch.manual_seed(0)).numpy(), 0.15
    )


@pytest.mark.benchmark(group="graphcare run")
def test_graphcare_run_ours(benchmark):
    """Train 15 epochs on 9,582 stays, then encode them. The authors' code cannot be run for comparison."""
    visits = make_mimic_like_visits(9582)
    graph, targets, settings = (
        make_mimic_like_graph(visits),
        Targets.from_visits(visits, "mortality"),
        support.make_params().encoder,
    )

    def train_and_encode():
        return train_encoder("graphcare", visits, targets, settings, 0, CPU, graph)[0].encode(visits)

    assert benchmark.pedantic(train_and_encode, rounds=1)[1].isfinite().all()


@pytest.mark.benchmark(group="merge 50,000 entities")
def test_merge_entities_ours(benchmark):
    """SciPy's distance matrix alone would take 10 GB."""
    generator = torch.manual_seed(0)
    true_clusters = torch.randint(20_000, (50_000,), generator=generator)
    vectors = sample_unit_vectors(20_000, generator)[true_clusters] + 0.3 * sample_unit_vectors(
        50_000, generator
    )
    clusters = benchmark.pedantic(
        cluster_by_average_linkage, (nn.functional.normalize(vectors), 0.15), rounds=1
    )
    assert len(clusters.unique()) == len(true_clusters.unique())
