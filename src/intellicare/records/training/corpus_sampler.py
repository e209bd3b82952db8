"""Lazy loading and seeded sampling of the corpora, for calibration and for the benchmarks."""

import math
import random
from collections.abc import Sequence

from intellicare.records.extraction.labels import AnnotatedDocument, Split
from intellicare.records.training import corpora
from intellicare.records.training.corpora.config import CorporaConfig

# A case report or a patient's record needs many more requests than an abstract, so each counts as this
# many cases toward `evaluation.limit` and `evaluation.untuned_limit`.
LONG_DOCUMENT_WEIGHT = 10
CORPUS_WEIGHTS = {
    "ncbi_disease": 1,
    "bc5cdr": 1,
    "maccrobat": LONG_DOCUMENT_WEIGHT,
    "notes": 2,
    "own": 1,
}  # corpora with mentions


class CorpusSampler:
    """`split` names the held-out split, and `limit` is the maximum sample size, or None for no maximum."""

    def __init__(self, settings: CorporaConfig, split: str, limit: int | None) -> None:
        self.split, self.seed = split, settings.seed
        self._corpora, self._limit = settings, limit
        self._loaded: dict[tuple[str, str], Split] = {}

    def _load_split(self, corpus: str, split: str) -> Split:
        if (corpus, split) not in self._loaded:
            # Loading any training split reads every corpus, so load all of them in one call.
            names = [corpus]
            if split == "train" and corpus not in corpora.SYNTHETIC_CORPORA:
                names = [name for name in corpora.CORPUS_NAMES if name not in corpora.SYNTHETIC_CORPORA]
            loaded = corpora.load_corpora(self._corpora, split, names, include_links=False)
            self._loaded |= {(name, split): loaded.get(name, Split([], [])) for name in names}
        return self._loaded[corpus, split]

    def load_held_out_split(self, corpus: str) -> Split:
        """Return the held-out split of `corpus`, which is empty if the corpus is absent."""
        return self._load_split(corpus, self.split)

    def load_training_split(self, corpus: str) -> Split:
        return self._load_split(corpus, "train")

    def sample_cases[Case](
        self, cases: Sequence[Case], max_cases: int | None = None, weight: int = 1
    ) -> list[Case]:
        """Return a seeded sample of at most `max_cases`. A smaller limit gives a prefix of it."""
        shuffled = random.Random(self.seed).sample(list(cases), len(cases))
        limit = None if self._limit is None else math.ceil(self._limit / weight)
        return shuffled[:max_cases][:limit]

    def get_labelled_documents(self, corpus: str) -> list[AnnotatedDocument]:
        """Return the held-out documents of `corpus` that have mention labels."""
        return [document for document in self.load_held_out_split(corpus).documents if document.kinds]

    def sample_labelled_documents(self, corpus: str) -> list[AnnotatedDocument]:
        return self.sample_cases(self.get_labelled_documents(corpus), weight=CORPUS_WEIGHTS[corpus])
