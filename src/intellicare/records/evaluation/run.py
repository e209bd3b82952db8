"""State shared by the benchmarks: the models, the corpora, seeded sampling and system comparison."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from intellicare.records.evaluation.config import EvaluationSettings
from intellicare.records.evaluation.scorers import Scores
from intellicare.records.training.corpora import items
from intellicare.records.training.corpus_sampler import CorpusSampler
from intellicare.records.training.proposals import ExtractionSystem, open_system


class EvaluationRun(CorpusSampler):
    """One evaluation. Models and corpora are loaded lazily, on first use."""

    def __init__(self, settings: EvaluationSettings, model_directory: str | Path) -> None:
        super().__init__(settings.corpora, settings.evaluation.split, settings.evaluation.limit)
        self.settings, self.model_directory = settings, model_directory

    @functools.cached_property
    def tuned(self) -> ExtractionSystem:
        return open_system(self.settings.replace_model(self.model_directory))

    @functools.cached_property
    def untuned(self) -> ExtractionSystem:
        return open_system(self.settings)

    @property
    def drug_vocabularies(self) -> list[Path]:
        """The study's vocabularies, then any RxNorm tables under `corpora.path`; for third-party records."""
        tables = items.list_visible_files(self.settings.corpora.path / "rxnorm_partial", "*.tsv")
        return [*self.settings.documents.vocabularies, *tables]

    def is_in_split(self, key: str) -> bool:
        """Return whether the file or patient `key` of an evaluation-only dataset hashes to `self.split`."""
        return (items.hash_to_fraction(key) < 0.5) == (self.split == "valid")

    def compare_systems[Case](
        self,
        cases: Sequence[Case],
        predict: Callable[[ExtractionSystem, list[Case]], Sequence[Any]],
        baselines: Mapping[str, Callable[[list[Case]], Sequence[Any]]],
        score: Callable[[list[Case], Any], Scores],
        *,
        max_cases: int | None = None,
        weight: int = 1,
        include_untuned: bool = True,
    ) -> Scores:
        """Return each system's scores on at most `max_cases` cases, or {} if `cases` is empty."""
        if not (sample := self.sample_cases(cases, max_cases, weight)):
            return {}
        predicted = predict(self.tuned, sample)
        result = {"cases": len(sample), "available": len(cases), "tuned": score(sample, predicted)}
        result |= {name: score(sample, baseline(sample)) for name, baseline in baselines.items()}
        subset_size = math.ceil(self.settings.evaluation.untuned_limit / weight) if include_untuned else 0
        if subset := sample[:subset_size]:
            result["subset"] = {
                "cases": len(subset),
                "tuned": score(subset, predicted[: len(subset)]),
                "untuned": score(subset, predict(self.untuned, subset)),
            }
        return result
