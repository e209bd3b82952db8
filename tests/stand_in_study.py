"""A synthetic study whose stand-in writer knows a severity that the record lacks."""

import numpy as np
import pandas as pd
import support
import torch

from intellicare import tables
from intellicare.models.encoder import train_encoder
from intellicare.models.fusion import EncoderOutputs, train_head
from intellicare.models.targets import Targets
from intellicare.prompts.embeddings import AnalysisEmbeddings

CODE_COUNT = 60
SAMPLE_COUNT = 2
SEVERITY_WORDS = ("stable", "guarded", "unwell", "serious", "critical")
FILLER_WORDS = tuple(f"word{index}" for index in range(200))
EMBEDDING_SIZE = 48


def write_analysis(severity, rng):
    """Return filler words and a word for a noisy reading of `severity`; a random one if that is None."""
    reading = rng.normal() if severity is None else severity + rng.normal(0, 0.5)
    word = SEVERITY_WORDS[np.searchsorted([-1.2, -0.4, 0.4, 1.2], reading)]
    return " ".join([word, *(FILLER_WORDS[index] for index in rng.integers(len(FILLER_WORDS), size=6))])


def embed_words(texts):
    """Return the normalized sum of a seeded random vector for each word of each text, in float16."""
    words = pd.Series(texts).str.split().explode()
    indices, vocabulary = pd.factorize(words, sort=True)
    vectors = torch.randn(len(vocabulary), EMBEDDING_SIZE, generator=torch.Generator().manual_seed(0)) + 1
    sums = torch.zeros(len(texts), EMBEDDING_SIZE).index_add(0, torch.tensor(words.index), vectors[indices])
    return torch.nn.functional.normalize(sums).half()


def predict_test_split(seed, stay_count):
    """Return the test stays and the probabilities of `prompt`, `informed` and `noise`.

    The outcome depends on the codes, on age (which only the prompt has) and on the hidden severity.
    `informed` and `noise` are `+hybrid` with analyses that do and do not reveal the severity.
    """
    rng = np.random.default_rng(seed)
    has_code, decades = rng.random((stay_count, CODE_COUNT)) < 0.08, rng.integers(2, 10, stay_count)
    severities = rng.normal(size=stay_count)
    risks = has_code @ rng.normal(0, 0.6, CODE_COUNT) + 0.3 * decades + severities
    visits = pd.DataFrame({"visit_id": np.arange(stay_count).astype(str), "day": 0.0})
    visits = visits.assign(
        patient_id=visits["visit_id"],
        split=rng.choice(["train", "valid", "test"], stay_count, p=[0.5, 0.15, 0.35]),
        mortality=(risks - risks.mean() - 1.5 + rng.logistic(size=stay_count) > 0).astype(int),
        **{column: [[]] * stay_count for column in tables.GROUP_COLUMNS},
    )
    visits["condition_groups"] = [[f"code{index}" for index in np.flatnonzero(row)] for row in has_code]
    prompt_embeddings = embed_words(
        [
            " ".join([f"age{decade}", *codes])
            for decade, codes in zip(decades, visits["condition_groups"], strict=True)
        ]
    )

    params, device = (
        support.make_params({"encoder.width": 32, "encoder.learning_rate": 0.005}),
        torch.device(support.DEVICE),
    )
    targets, is_test = Targets.from_visits(visits, "mortality"), (visits["split"] == "test").to_numpy()
    encoder, _ = train_encoder("gru", visits, targets, params.encoder, seed, device)
    outputs, probabilities = EncoderOutputs("gru", *encoder.encode(visits)), {}
    for name, variant in (("prompt", "prompt"), ("informed", "hybrid"), ("noise", "hybrid")):
        texts = [
            write_analysis(severity if name == "informed" else None, rng)
            for severity in severities.repeat(SAMPLE_COUNT)
        ]
        analyses = embed_words(texts).view(stay_count, SAMPLE_COUNT, -1)
        perplexity = torch.tensor(rng.uniform(2, 9, (stay_count, SAMPLE_COUNT)), dtype=torch.float32)
        embeddings = AnalysisEmbeddings(prompt_embeddings, analyses, perplexity)
        result = train_head(variant, visits, targets, outputs, embeddings, params.fusion, seed, device)
        probabilities[name] = result[1][is_test]
    return visits[is_test], probabilities
