"""Explain one stay's predictions: its record, cohorts and fusion weights, and the effect of each input."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from intellicare import tables
from intellicare.baselines.attribution import attribute_score
from intellicare.features.cutoff import VisibleEvents
from intellicare.registry.tasks import get_task
from intellicare.scoring import occlusion
from intellicare.scoring.llm_scores import predict_llm_scores
from intellicare.scoring.loaded_models import LoadedModels
from intellicare.scoring.preparation import SamplePreparer, Samples
from intellicare.scoring.scores import VisitScorer, hide_outcomes

if TYPE_CHECKING:
    from intellicare.prompts.embeddings import AnalysisEmbeddings

_COPY_BATCH_SIZE = 128  # each copy repeats the stay's events


@dataclass(frozen=True)
class Explanation:
    """For `los`, each probability is that of the most probable class under the selected model."""

    age: float
    sex: str | None
    record: pd.DataFrame  # kind, code, title, status (a CodeStatus name in lower case), in input order
    cohorts: pd.DataFrame  # rows of COHORTS
    # Rows of ANALYSES and `verified`, which is false for generated text; empty if nothing is generated.
    analyses: pd.DataFrame
    weights: pd.DataFrame  # task, encoder, sample, rectification, perplexity (means over seeds)
    predictions: pd.DataFrame  # task, target, model, probability
    codes: pd.DataFrame  # task, kind, code, title, effect (with the code minus without), largest first
    # task, kind (measurement, history or predictor), input, label, value (the last one), reference, unit and
    # effect (with the stay's values minus with the reference), largest first.
    # For `logistic` and `boosting`, also log_odds (the input's additive contribution).
    inputs: pd.DataFrame


class _OcclusionScorer(VisitScorer):
    """Scores copies of one stay. All reuse the original stay's text embeddings, so no text is generated."""

    def __init__(
        self,
        original_scorer: VisitScorer,
        visits: pd.DataFrame,
        events: VisibleEvents,
        llm_scores: Mapping[str, np.ndarray],
    ) -> None:
        super().__init__(original_scorer.models, visits, events, llm_scores)
        self.original_scorer = original_scorer

    def get_embeddings(self, variant: str) -> AnalysisEmbeddings | None:
        embeddings = self.original_scorer.get_embeddings(variant)
        if embeddings is None:
            return None
        rows = [-1] * len(self.visits)
        return type(embeddings)(
            embeddings.prompt[rows], embeddings.analyses[rows], embeddings.perplexity[rows]
        )


def explain_stay(
    models: LoadedModels,
    preparer: SamplePreparer,
    samples: Samples,
    visit_id: str,
    model: str,
) -> Explanation:
    """Explain the stay `visit_id`. `samples.visits` contains the visits of one patient in time order."""
    manifest, patient_visits, events = models.bundle.manifest, samples.visits, samples.events
    if samples.is_codes_only:  # the networks and prompts would read the absent inputs
        manifest = manifest.model_copy(update={"encoders": [], "variants": [], "inputs": None})
    stay_index = patient_visits["visit_id"].to_pylist().index(visit_id)
    visits = hide_outcomes(patient_visits[: stay_index + 1])  # the stay is the last row
    llm_scores = predict_llm_scores(models, [(task, model) for task in manifest.tasks], [(visits, events)])
    scorer = VisitScorer(models, visits, events, next(llm_scores))
    variant = next((name for name in ("intellicare", "hybrid") if name in manifest.variants), None)
    suffixes = ("", f"+{variant}") if variant else ("",)
    compared_models = [name + suffix for name in manifest.encoders for suffix in suffixes]

    predictions, weights, targets = [], [], {}
    for task in manifest.tasks:
        is_binary = get_task(task).class_count == 2
        target = targets[task] = (
            1 if is_binary else int(scorer.predict_by_seed(task, model).mean(0)[-1].argmax())
        )
        for name in dict.fromkeys([model, *compared_models]):
            probability = scorer.predict_by_seed(task, name).mean(0)[-1, target]
            predictions.append((task, task if is_binary else f"{task}_{target}", name, probability))
        if variant:
            weights += [
                (task, encoder, *row)
                for encoder in manifest.encoders
                for row in _compute_fusion_weights(scorer, task, encoder, variant)
            ]
    analyses = tables.ANALYSES.empty_table().to_pandas()
    if variant:
        analyses = models.generate_analyses(scorer.build_prompts(manifest.main_prompt).tail(1))

    stay, stay_events = visits.iloc[-1], occlusion.read_stay_events(events, visit_id)
    code_copies, input_copies = (
        occlusion.occlude_codes(visits.tail(1), stay_events, manifest.data, preparer.maps),
        [],
    )
    if manifest.inputs and models.feature_model:
        feature_inputs = set(models.feature_model.columns["input"])
        input_copies = occlusion.occlude_inputs(visits.tail(1), stay_events, manifest.inputs, feature_inputs)
    record = [
        (*item, preparer.vocabulary.classify_code(*item).name.lower()) for item in occlusion.list_codes(stay)
    ]
    return Explanation(
        age=float(stay["age"]),
        sex=None if pd.isna(stay["sex"]) else stay["sex"],
        record=pd.DataFrame(record, columns=[*occlusion.CODE_COLUMNS, "status"]),
        cohorts=scorer.cohorts[scorer.cohorts["visit_id"] == visit_id],
        analyses=analyses.assign(verified=False),
        weights=pd.DataFrame(weights, columns=["task", "encoder", "sample", "rectification", "perplexity"]),
        predictions=pd.DataFrame(predictions, columns=["task", "target", "model", "probability"]),
        codes=_compute_effects(scorer, code_copies, occlusion.CODE_COLUMNS, model, targets),
        inputs=_add_contributions(
            _compute_effects(scorer, input_copies, occlusion.INPUT_COLUMNS, model, targets),
            scorer,
            model,
            targets,
        ),
    )


def _compute_effects(
    scorer: VisitScorer,
    copies: list[occlusion.StayCopy],
    columns: list[str],
    model: str,
    targets: dict[str, int],
) -> pd.DataFrame:
    """Return, by task and copy, the stay's probability of the task's target class minus the copy's."""
    earlier_visits = scorer.visits.iloc[: -1 if scorer.models.bundle.has_encoder_history() else 0]
    stay_rows = slice(len(earlier_visits), None, len(earlier_visits) + 1)
    rows: dict[str, list[tuple[object, ...]]] = {task: [] for task in targets}
    batches = [copies[start : start + _COPY_BATCH_SIZE] for start in range(0, len(copies), _COPY_BATCH_SIZE)]
    inputs = (occlusion.combine_copies(earlier_visits, batch) for batch in batches)
    llm_scores = predict_llm_scores(scorer.models, [(task, model) for task in targets if copies], inputs)
    for batch in batches:
        visits, events = occlusion.combine_copies(earlier_visits, batch)
        copy_scorer = _OcclusionScorer(scorer, visits, events, next(llm_scores))
        for task, target in targets.items():
            probability = scorer.predict_by_seed(task, model).mean(0)[-1, target]
            effects = probability - copy_scorer.predict_by_seed(task, model).mean(0)[stay_rows, target]
            rows[task] += [
                (task, *copy.description, effect) for copy, effect in zip(batch, effects, strict=True)
            ]
    frames = [pd.DataFrame(task_rows, columns=["task", *columns, "effect"]) for task_rows in rows.values()]
    return pd.concat(
        [frame.sort_values("effect", key=np.abs, ascending=False, kind="stable") for frame in frames],
        ignore_index=True,
    )


def _add_contributions(
    inputs: pd.DataFrame, scorer: VisitScorer, model: str, targets: dict[str, int]
) -> pd.DataFrame:
    """Return `inputs` with the column log_odds, if `model` has additive contributions."""
    if model not in ("logistic", "boosting") or inputs.empty or scorer.features is None:
        return inputs
    arguments = (
        scorer.visits.tail(1),
        scorer.models.cohort_model,
        scorer.features.select_rows(slice(-1, None)),
    )
    contributions = {
        (task, row.kind, str(row.input).removeprefix(tables.FEATURE_PREFIX)): row.effect
        for task, target in targets.items()
        for row in attribute_score(scorer.models.get_baseline(task, model), *arguments, target).itertuples()
    }
    keys = inputs[["task", "kind", "input"]].itertuples(index=False, name=None)
    return inputs.assign(log_odds=[contributions.get(key, 0.0) for key in keys])


def _compute_fusion_weights(
    scorer: VisitScorer, task: str, encoder: str, variant: str
) -> list[tuple[int, float, float]]:
    embeddings, heads = scorer.get_embeddings(variant), scorer.models.get_heads(task, f"{encoder}+{variant}")
    pairs = zip(heads, scorer.encode_visits(task, encoder), strict=True)
    alpha, beta = np.mean(
        [np.asarray(head.compute_analysis_weights(hidden, embeddings))[:, -1] for head, (hidden, _) in pairs],
        0,
    )
    return list(zip(range(len(alpha)), alpha, beta, strict=True))
