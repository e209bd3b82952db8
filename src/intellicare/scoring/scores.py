"""Compute a model's probabilities for a set of visits, evaluating only the inputs that it requires."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from intellicare import tables
from intellicare.baselines.titles import embed_titles
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.matrix import FeatureMatrix
from intellicare.scoring.llm_scores import predict_llm_scores
from intellicare.scoring.loaded_models import LoadedModels
from intellicare.variants import get_variant

if TYPE_CHECKING:
    from torch import Tensor

    from intellicare.prompts.embeddings import AnalysisEmbeddings

CHUNK_SIZE = 16_384  # stays; a chunk extends to the end of its last patient


class VisitScorer:
    """`llm_scores` is the item of `predict_llm_scores` for `visits`."""

    def __init__(
        self,
        models: LoadedModels,
        visits: pd.DataFrame,
        events: VisibleEvents,
        llm_scores: Mapping[str, np.ndarray],
    ) -> None:
        self.models, self.visits, self.events, self.llm_scores = models, visits, events, llm_scores
        self._embeddings_cache: dict[tuple[str, bool], AnalysisEmbeddings] = {}
        self._probabilities_cache: dict[tuple[str, str], np.ndarray] = {}
        self._encoding_cache: dict[tuple[str, str], list[tuple[Tensor, Tensor]]] = {}

    @cached_property
    def features(self) -> FeatureMatrix | None:
        feature_model = self.models.feature_model
        return feature_model.transform(self.visits, self.events) if feature_model else None

    @cached_property
    def cohorts(self) -> pd.DataFrame:
        return self.models.cohort_model.describe(self.visits, self.features)

    @cached_property
    def title_embeddings(self) -> pd.DataFrame:
        """The stored embeddings. The embedder is loaded only if a title has none."""
        file = self.models.bundle.titles_file
        if file.exists():
            stored = tables.read_table(file)
            titles = chain.from_iterable(chain(*(self.visits[name] for name in tables.TITLE_COLUMNS)))
            if set(titles) <= set(stored["title"]):
                return stored
        return embed_titles(self.visits, self.models.title_embedder)

    def build_prompts(self, prompt: str) -> pd.DataFrame:
        from intellicare.llm.tokens import PromptTokenizer
        from intellicare.prompts.build import build_prompts
        from intellicare.prompts.template_file import load_template

        bundle = self.models.bundle
        tokenizer, template = PromptTokenizer(bundle.manifest.llm), load_template(prompt, bundle.directory)
        return build_prompts(self.visits, self.cohorts, prompt, tokenizer, self.events, template)

    def get_embeddings(self, variant: str) -> AnalysisEmbeddings | None:
        prompt, text_source, _ = get_variant(variant, self.models.bundle.manifest.main_prompt)
        if prompt is None:
            return None
        key = (prompt, text_source == "analyses")
        if key not in self._embeddings_cache:
            self._embeddings_cache[key] = self._embeddings_cache.get((prompt, True)) or self._embed_texts(
                *key
            )
        return self._embeddings_cache[key]

    def _embed_texts(self, prompt: str, uses_analyses: bool) -> AnalysisEmbeddings:
        from intellicare.llm.embed import Embedder
        from intellicare.prompts.embed import embed_prompts_and_analyses

        settings = self.models.verified_embed_config  # before generation, which can take hours
        compute, prompts = self.models.compute, self.build_prompts(prompt)
        analyses = tables.ANALYSES.empty_table().to_pandas()
        if uses_analyses:
            analyses = self.models.generate_analyses(prompts)
        return embed_prompts_and_analyses(prompts, analyses, Embedder(settings, compute))

    def encode_visits(self, task: str, name: str) -> list[tuple[Tensor, Tensor]]:
        """Return the hidden states and logits of the encoder `name` for each seed.

        Only the latest (`task`, `name`) is cached: hidden states take 1.5 kB per stay and seed.
        """
        if (task, name) not in self._encoding_cache:
            self._encoding_cache.clear()
            self._encoding_cache[task, name] = [
                encoder.encode(self.visits, self.events) for encoder in self.models.get_encoders(task, name)
            ]
        return self._encoding_cache[task, name]

    def predict_by_seed(self, task: str, model: str) -> np.ndarray:
        """Return probabilities of shape [seeds, stays, classes]; seeds is 1 for a seed-independent model."""
        if (task, model) not in self._probabilities_cache:
            self._probabilities_cache[task, model] = np.stack(self._predict(task, model))
        return self._probabilities_cache[task, model]

    def _predict(self, task: str, model: str) -> list[np.ndarray]:
        if model == "stack":
            stack = self.models.get_stack(task)
            return [stack.predict({name: self.predict_by_seed(task, name) for name in sorted(stack.members)})]
        if model in self.models.bundle.manifest.baselines:
            baseline = self.models.get_baseline(task, model)
            titles = self.title_embeddings if baseline.needs_titles else None
            needs_features = baseline.needs_features or self.models.cohort_model.projection is not None
            features = self.features if needs_features else None
            return [baseline.predict(self.visits, self.models.cohort_model, titles, features)]
        if model == "llm_score":
            return [self.llm_scores[task]]
        if model == "text":
            text_model = self.models.get_text_model(task, model)
            return [self.models.record_embedder.predict(text_model, self.visits, self.events)]
        encoder, _, variant = model.partition("+")
        if not variant:
            return [logits.double().softmax(-1).numpy() for _, logits in self.encode_visits(task, encoder)]
        embeddings = self.get_embeddings(variant)
        pairs = zip(self.models.get_heads(task, model), self.encode_visits(task, encoder), strict=True)
        return [head.predict(hidden, logits, embeddings) for head, (hidden, logits) in pairs]


def hide_outcomes(visits: pa.Table) -> pd.DataFrame:
    """Return VISITS rows as the models receive them: with no labels and no length of stay."""
    frame = visits.drop_columns(tables.list_label_columns(visits.column_names)).to_pandas()
    return frame.assign(split="new", los_days=np.nan)


def score_in_chunks(
    models: LoadedModels,
    visits: pa.Table,
    events: VisibleEvents,
    excluded_ids: Collection[str],
    keys: Sequence[tuple[str, str]],
) -> tuple[pd.Series, dict[tuple[str, str], np.ndarray]]:
    """Return the scored visit ids, and the probabilities [seeds, stays, classes] of each (task, model).

    A stay in `excluded_ids` serves only as history. With no stay to score, the mapping is empty.
    """
    ids = visits.select(["patient_id", "visit_id"]).to_pandas()
    is_scored = ~ids["visit_id"].isin(list(excluded_ids)).to_numpy()
    rows = np.flatnonzero(ids["patient_id"].isin(ids["patient_id"][is_scored]))
    patient_starts = np.append(np.flatnonzero(~ids["patient_id"].iloc[rows].duplicated()), len(rows))
    bounds = patient_starts[np.searchsorted(patient_starts, [*range(0, len(rows), CHUNK_SIZE), len(rows)])]
    parts: dict[tuple[str, str], list[np.ndarray]] = {}
    chunks = [rows[start:stop] for start, stop in pairwise(np.unique(bounds))]
    batches = ((hide_outcomes(visits.take(chunk)), events) for chunk in chunks)
    llm_scores = predict_llm_scores(models, keys if chunks else [], batches)
    for chunk in chunks:
        scorer = VisitScorer(models, hide_outcomes(visits.take(chunk)), events, next(llm_scores))
        for key in keys:
            parts.setdefault(key, []).append(scorer.predict_by_seed(*key)[:, is_scored[chunk]])
    return ids["visit_id"][is_scored], {key: np.concatenate(arrays, axis=1) for key, arrays in parts.items()}
