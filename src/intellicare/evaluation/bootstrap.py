"""The patient-level bootstrap. Models scored on one `Bootstrap` share replicates, so estimates are paired."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from intellicare.evaluation import metrics

DECIMALS = 4
_MIN_PATIENTS = 11
_REPLICATE_BLOCK_SIZE = (
    64  # replicates scored at once: small enough for their weights to fit in the CPU cache
)
_MIN_FINITE_FRACTION = 0.5  # an interval needs the metric in more than this fraction of replicates


def round_metric(value: float) -> float | None:
    """Return `value` rounded to `DECIMALS`, or None if it is not finite."""
    return round(float(value), DECIMALS) + 0.0 if np.isfinite(value) else None


class Estimate(NamedTuple):
    seed_values: np.ndarray  # [seeds], point estimates without resampling
    replicates: np.ndarray  # [replicates], each a mean over seeds

    def subtract(self, other: Estimate) -> Estimate:
        return Estimate(
            np.array([self.seed_values.mean() - other.seed_values.mean()]), self.replicates - other.replicates
        )

    def compute_interval(self, name: str) -> dict[str, float | None]:
        """Return the mean over seeds and its 95% percentile interval, keyed by `name`."""
        finite_replicates = self.replicates[np.isfinite(self.replicates)]
        has_enough_replicates = len(finite_replicates) > _MIN_FINITE_FRACTION * len(self.replicates)
        low, high = (
            np.quantile(finite_replicates, [0.025, 0.975]) if has_enough_replicates else (np.nan, np.nan)
        )
        return {
            name: round_metric(self.seed_values.mean()),
            f"{name}_low": round_metric(low),
            f"{name}_high": round_metric(high),
        }

    def summarize(self, name: str) -> dict[str, float | None]:
        std = self.seed_values.std(ddof=1) if len(self.seed_values) > 1 else np.nan
        return self.compute_interval(name) | {f"{name}_sd": round_metric(std)}


def summarize_estimates(estimates: dict[str, Estimate]) -> dict[str, float | None]:
    """Return `<metric>`, `<metric>_low`, `<metric>_high` and `<metric>_sd` for each of `estimates`."""
    return {
        key: value for name, estimate in estimates.items() for key, value in estimate.summarize(name).items()
    }


class Bootstrap:
    def __init__(self, patient_ids: pd.Series, replicates: int, seed: int) -> None:
        self.patient_indices, unique_ids = pd.factorize(patient_ids, sort=True)
        self.patient_count = len(unique_ids)
        rng = np.random.default_rng(seed)
        # With fewer than _MIN_PATIENTS patients, the interval would be misleadingly narrow.
        replicates = replicates if self.patient_count >= _MIN_PATIENTS else 0
        # Resampling weights as uint8: [patients, block] for each block of replicates.
        self.blocks = [
            np.column_stack(
                [self._draw_weights(rng) for _ in range(min(_REPLICATE_BLOCK_SIZE, replicates - start))]
            )
            for start in range(0, replicates, _REPLICATE_BLOCK_SIZE)
        ]

    def _draw_weights(self, rng: np.random.Generator) -> np.ndarray:
        return np.bincount(
            rng.integers(self.patient_count, size=self.patient_count), minlength=self.patient_count
        ).astype(np.uint8)

    def _score_replicates(self, score: Callable[[np.ndarray], metrics.Scores]) -> metrics.Scores:
        """Return each metric as [1 + replicates], with the unweighted value first."""
        block_scores = [
            score(np.ones((self.patient_count, 1))),
            *(score(block.astype(np.float32)) for block in self.blocks),
        ]
        return {name: np.concatenate([scores[name] for scores in block_scores]) for name in block_scores[0]}

    def estimate_metrics(self, labels: np.ndarray, probabilities: np.ndarray) -> dict[str, Estimate]:
        """Return every metric of a model whose `probabilities` are [seeds, stays, classes]."""
        return self.estimate_scores(
            metrics.build_scorer(labels, seed_probabilities, self.patient_indices)
            for seed_probabilities in probabilities
        )

    def estimate_scores(self, seed_scorers: Iterable[metrics.Scorer]) -> dict[str, Estimate]:
        """Return the metrics of one scorer per seed, each built with `patient_indices`."""
        seed_scores = [self._score_replicates(score) for score in seed_scorers]
        stacked = {name: np.stack([scores[name] for scores in seed_scores]) for name in seed_scores[0]}
        return {name: Estimate(values[:, 0], values[:, 1:].mean(0)) for name, values in stacked.items()}

    def estimate_mean(self, values: np.ndarray) -> Estimate:
        """Return the bootstrap estimate of the mean of `values` [stays]."""
        means = self._score_replicates(metrics.build_mean_scorer(self.patient_indices, mean=values))["mean"]
        return Estimate(means[:1], means[1:])
