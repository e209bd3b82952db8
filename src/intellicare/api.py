"""Scoring stays from Python. The commands `predict`, `explain` and `validate` are built on it."""

import contextlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.errors import InputError
from intellicare.privacy import disable_telemetry
from intellicare.registry.sources import SOURCES
from intellicare.registry.tasks import get_task
from intellicare.scoring.bundle import Bundle
from intellicare.scoring.loaded_models import LoadedModels
from intellicare.scoring.preparation import SamplePreparer, Samples
from intellicare.scoring.reading import Events, ScoringInput, Stays, open_input, read_stays
from intellicare.scoring.scores import score_in_chunks
from intellicare.scoring.settings import resolve_settings
from intellicare.threads import limit_spin_waiting
from intellicare.variants import CODES_BASELINE

if TYPE_CHECKING:
    from intellicare.scoring.explanation import Explanation

_LOG = logging.getLogger(__name__)


class Predictor:
    """Scores stays with the model directory `folder`: `artifacts/model`, or an `intellicare export`.

    `settings` overrides how input is read and where work runs, as in {"data.date_order": "day_first"}.
    A study's own model uses the study's `compute` settings, including its generation cache.
    Each method takes a visit table as a data frame, or the result of `read`. `events` is an event table, as a
    data frame or a path; by default, a source other than `table` supplies its own. An input that lacks the
    predictors, events or history of training raises InputError, unless `allow_missing_inputs` is true.
    The default `model` is `stack`; for such an input with no `events`, it is `logistic_codes`, if trained.
    """

    def __init__(
        self,
        folder: str | Path = "artifacts/model",
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        disable_telemetry()
        limit_spin_waiting()
        bundle = Bundle.open(Path(folder))
        resolved_settings = resolve_settings(bundle.directory, bundle.manifest, settings or {})
        self._bundle = replace(bundle, manifest=resolved_settings)
        self._models = LoadedModels(self._bundle, resolved_settings.compute)
        self._preparer = SamplePreparer(self._bundle)

    @property
    def tasks(self) -> list[str]:
        return self._bundle.manifest.tasks

    @property
    def models(self) -> list[str]:
        return self._bundle.models

    @property
    def synthetic(self) -> bool:
        """Whether the training data was synthetic, in which case the scores are invalid for real patients."""
        return self._bundle.manifest.trained_on == "synthetic"

    @property
    def prediction_time(self) -> str | float:
        """`discharge`, a number of hours after admission, or `label_file`."""
        manifest = self._bundle.manifest
        return (
            "label_file"
            if manifest.inputs and manifest.inputs.has_label_times
            else manifest.data.prediction_time
        )

    def get_chance_level_tasks(self, model: str = "stack") -> list[str]:
        """Return the tasks for which `model` was no better than chance on the study's test split."""
        _validate_choices("model", [model], self.models)
        return [
            task for task, models in self._bundle.manifest.no_better_than_chance.items() if model in models
        ]

    def read(self, path: str | Path, source: str = "table") -> pa.Table:
        """Return the stays in a file or directory of any source."""
        _validate_choices("source", [source], [name for name in SOURCES if name != "synthetic"])
        return read_stays(Path(path), source, self._bundle.manifest)

    @contextlib.contextmanager
    def _prepare_for_model(
        self, source: ScoringInput, model: str | None, events: Events, allow_missing_inputs: bool
    ) -> Iterator[tuple[Samples, str]]:
        """Yield the samples and `model`. Its default is `stack`, or CODES_BASELINE for codes alone."""
        with self._preparer.prepare_samples(
            source,
            [model or "stack"],
            allow_missing_inputs=allow_missing_inputs,
            allow_fallback=model is None and events is None,
        ) as samples:
            yield samples, model or (CODES_BASELINE if samples.is_codes_only else "stack")

    def predict(
        self,
        stays: Stays,
        model: str | None = None,
        *,
        events: Events = None,
        allow_missing_inputs: bool = False,
    ) -> pd.DataFrame:
        """Return one row per stay, in input order: ids, probabilities, `unseen_codes` and `reason`."""
        _validate_choices("model", [model or "stack"], self.models)
        source = open_input(stays, events, self._bundle.manifest)
        with self._prepare_for_model(source, model, events, allow_missing_inputs) as (samples, model):
            keys = [(task, model) for task in self.tasks]
            visit_ids, scores = score_in_chunks(
                self._models, samples.visits, samples.events, samples.reasons, keys
            )
        probabilities = pd.DataFrame(index=visit_ids)
        for task in self.tasks:
            class_count = get_task(task).class_count
            columns = (
                {task: 1} if class_count == 2 else {f"{task}_{index}": index for index in range(class_count)}
            )
            for name, index in columns.items():
                probabilities[name] = scores[task, model][..., index].mean(0) if scores else 0.0
        self._warn_if_chance_level(model)
        rows = source.stays.select(["patient_id", "visit_id"]).to_pandas().join(probabilities, on="visit_id")
        rows["unseen_codes"] = rows["visit_id"].map(samples.unseen_counts)
        rows["reason"] = rows["visit_id"].map(samples.reasons)
        rows = rows.astype({"unseen_codes": "Int32", "reason": "string"})
        rows.attrs["model"] = model
        return rows.set_axis(stays.index) if isinstance(stays, pd.DataFrame) else rows

    def explain(
        self,
        stays: Stays,
        visit_id: str | int,
        model: str | None = None,
        *,
        events: Events = None,
        allow_missing_inputs: bool = False,
    ) -> Explanation:
        """Explain the scores of `visit_id`, using the patient's earlier stays in `stays` as history."""
        from intellicare.scoring.explanation import explain_stay

        _validate_choices("model", [model or "stack"], self.models)
        source, visit_id = open_input(stays, events, self._bundle.manifest), str(visit_id).strip()
        patient_ids = source.stays.filter(pc.field("visit_id") == visit_id)["patient_id"]
        if not len(patient_ids):
            raise InputError("the input has no stay with that visit id")
        with self._prepare_for_model(source, model, events, allow_missing_inputs) as (samples, model):
            if visit_id in samples.reasons:
                raise InputError(f"that stay cannot be scored: {samples.reasons[visit_id]}")
            self._warn_if_chance_level(model)
            visits = samples.visits.filter(pc.field("patient_id") == patient_ids[0])
            return explain_stay(
                self._models, self._preparer, samples._replace(visits=visits), visit_id, model
            )

    def validate(
        self,
        stays: Stays,
        models: Sequence[str] = (),
        replicates: int = 1000,
        *,
        events: Events = None,
        filter: str | None = None,
        subgroups: Sequence[str] | None = None,
        comparators: Sequence[str] | None = None,
        min_count: int | None = None,
        report: str | Path | None = None,
        allow_overlap: bool = False,
        allow_missing_inputs: bool = False,
    ) -> dict[str, Any]:
        """Return masked metrics for each task on labelled stays not used in training, and the input shift.

        `filter`, `subgroups` and `comparators` default to the study's; "" is no filter. `report` is a
        directory for the HTML report. Raises InputError if `stays` overlaps the training stays, unless
        `allow_overlap` is true.
        """
        from intellicare.scoring import validation, validation_settings

        _validate_choices("model", models, self.models)
        manifest = self._bundle.manifest
        source = open_input(stays, events, manifest)
        overrides = {
            "replicates": replicates,
            "subgroups": subgroups,
            "comparators": comparators,
            "min_count": min_count,
        }
        settings = validation_settings.resolve_validation_settings(manifest, source, filter, overrides)
        if report is not None:
            validation_settings.check_report_directory(Path(report), self._bundle.directory)
        with self._preparer.prepare_samples(
            source,
            models or self.models,
            allow_missing_inputs=allow_missing_inputs,
            allow_fallback=not models and events is None,
            validation_data=settings.data,
            used_columns=settings.list_used_columns(),
        ) as samples:
            models = models or (self._bundle.featureless_models if samples.is_codes_only else self.models)
            results, study = validation.validate_models(
                self._models, samples, models, settings, allow_overlap=allow_overlap
            )
        if report is not None:
            from intellicare.scoring.validation_report import write_validation_report

            write_validation_report(study, results, Path(report))
        return results

    def _warn_if_chance_level(self, model: str) -> None:
        if tasks := self.get_chance_level_tasks(model):
            _LOG.warning(
                f"{model} is no better than chance for {', '.join(tasks)}: on the test split, the 95% "
                "interval of its AUROC was not above 0.5. Do not rely on these scores."
            )


def _validate_choices(option_name: str, names: Sequence[str], choices: Sequence[str]) -> None:
    for name in names:
        if name not in choices:
            raise InputError(
                f"there is no {option_name} {name!r} to score with; choose from {', '.join(choices)}"
            )
