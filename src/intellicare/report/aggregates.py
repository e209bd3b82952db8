"""Aggregation of patient-level data. No other module of the report reads such data."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import safe_open

from intellicare.evaluation.bootstrap import Bootstrap
from intellicare.evaluation.config import EvaluationConfig
from intellicare.evaluation.disclosure import mask_part
from intellicare.privacy import DEFAULT_MIN_COUNT

_BATCH_SIZE = 2048


def summarize_usage(prompts: pd.DataFrame, analyses: pd.DataFrame, min_count: int) -> dict[str, Any]:
    return {
        "prompt_tokens": int(prompts["tokens"].sum()),
        "shortened": mask_part(int(prompts["shortened"].sum()), len(prompts), min_count),
        "analyses": len(analyses) if len(prompts) >= min_count else None,
        "generated_tokens": int(analyses["tokens"].sum()),
        "cut_short": mask_part(int(analyses["cut_short"].sum()), len(analyses), min_count),
    }


def compute_mean_pairwise_distance(analyses: np.ndarray) -> np.ndarray:
    """Return the mean pairwise cosine distance of each stay's analyses, from unit vectors [stays, K, D]."""
    vectors, analysis_count = analyses.astype(np.float64), analyses.shape[1]
    cosine_sums = (vectors.sum(1) ** 2).sum(1) - (vectors**2).sum((1, 2))  # over ordered pairs
    return 1 - cosine_sums / (analysis_count * (analysis_count - 1))


def estimate_disagreement(
    embeddings: dict[str, Path], patient_ids: pd.Series, settings: EvaluationConfig
) -> dict[str, dict[str, float | None]]:
    """Return the mean pairwise distance for each prompt, and the difference `full` minus `no_cohort`.

    Requires at least two analyses per stay.
    """
    stay_count = len(patient_ids)
    if not embeddings or stay_count < settings.min_count:
        return {}
    bootstrap = Bootstrap(patient_ids, settings.replicates, settings.seed)
    estimates = {}
    for prompt, path in embeddings.items():
        with safe_open(path, "numpy") as file:
            analyses = file.get_slice("analyses")
            starts = range(0, stay_count, _BATCH_SIZE)
            distances = [
                compute_mean_pairwise_distance(analyses[start : min(start + _BATCH_SIZE, stay_count)])
                for start in starts
            ]
        estimates[prompt] = bootstrap.estimate_mean(np.concatenate(distances))
    if {"full", "no_cohort"} <= estimates.keys():
        estimates["difference"] = estimates["full"].subtract(estimates["no_cohort"])
    return {name: estimate.compute_interval("distance") for name, estimate in estimates.items()}


def compute_density_grid(positions: pd.Series, min_count: int = DEFAULT_MIN_COUNT) -> np.ndarray | None:
    """Return a 2D histogram of `positions` on their first two principal components.

    Cells with fewer than `min_count` stays are 0. Return None if no cell remains.
    """
    valid_positions = positions.dropna()
    if len(valid_positions) < max(min_count, 2):
        return None
    points = np.stack(valid_positions.to_list()).astype(np.float64)
    points -= points.mean(0)
    components = np.linalg.eigh(points.T @ points).eigenvectors[:, :-3:-1]
    components *= np.sign(components.sum(0))  # an eigenvector's sign is arbitrary
    bin_count = int(np.clip(np.sqrt(len(points) / 8), 3, 48))
    counts = np.histogramdd(points @ components, bins=bin_count)[0]
    counts[counts < min_count] = 0
    return counts if counts.any() else None
