"""All publishable metrics of a study, computed from in-memory inputs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intellicare import tables
from intellicare.errors import InputError
from intellicare.evaluation import curves
from intellicare.evaluation.characteristics import describe_characteristics
from intellicare.evaluation.config import EvaluationConfig
from intellicare.evaluation.dataset import describe_data
from intellicare.evaluation.disclosure import is_small_count
from intellicare.evaluation.importance import mask_audit, mask_importance
from intellicare.evaluation.outcome_counts import list_hidden_counts
from intellicare.evaluation.predictions import count_events
from intellicare.evaluation.redaction import redact_results, redact_validation
from intellicare.evaluation.results import TaskResults, evaluate_task
from intellicare.evaluation.writer import StudyMetrics


class TaskInputs(NamedTuple):
    predictions: pd.DataFrame  # rows of tables.PREDICTIONS
    learning_curves: pd.DataFrame | None = None  # rows of tables.CURVES
    importance: list[dict[str, Any]] | None = None  # unmasked
    audit: list[dict[str, Any]] | None = None  # unmasked; None if no audit ran
    featured_model: str | None = None  # replaces the choice on the validation split


def evaluate_study(
    stays: pa.Table,
    attributes: pd.DataFrame,
    counts: dict[str, Any],
    inputs: Mapping[str, TaskInputs],
    settings: EvaluationConfig,
    analysis_count: int = 0,
    measurements: pd.DataFrame | None = None,
) -> tuple[StudyMetrics, dict[str, TaskResults]]:
    """Return the masked metrics, and each task's results, which include patient-level predictions.

    `stays` has the columns of tables.VISITS, of which groups and titles are optional; any split may be empty.
    `attributes` has one row per stay, in the same order. `counts` is the content of artifacts/counts.json.
    `measurements` is the result of `collect_last_values`, for Table 1.
    """
    min_count = settings.min_count
    for key, names in (("subgroups", settings.subgroups), ("comparators", settings.comparators)):
        if missing_names := [name for name in names if name not in attributes]:
            raise InputError(f"evaluation.{key}: the data has no column {missing_names[0]!r}")
    data = describe_data(stays, counts, min_count)
    list_columns = (*tables.CODE_KINDS, *tables.GROUP_COLUMNS, *tables.TITLE_COLUMNS)
    visits = stays.select([name for name in stays.column_names if name not in list_columns]).to_pandas()
    attributes = attributes.reset_index(drop=True).reindex(visits.index)
    core_visits = visits[["patient_id", "visit_id", "split", "age", "sex", *inputs]]
    results = {}
    plot_rows: list[curves.PlotRow] = []
    for task, task_inputs in inputs.items():
        result = evaluate_task(
            core_visits, task_inputs.predictions, task, settings, attributes, task_inputs.featured_model
        )
        test, outcome_counts = result.featured_predictions, data["events"][task]
        if list_hidden_counts(outcome_counts, "test") or is_small_count(count_events(test.labels), min_count):
            result = redact_results(result, min_count)
        else:
            plot_rows += curves.compute_risk_curves(task, test, min_count, settings.thresholds)
            # A net benefit on other stays is not comparable with the decision curves.
            plot_rows += [
                row
                for subset in result.comparator_subsets
                for row in curves.compute_risk_curves(task, subset, min_count, settings.thresholds)
                if row[0] != "decision"
            ]
        train_labels, valid_labels = (
            visits.loc[visits["split"] == split, task].dropna().to_numpy(int) for split in ("train", "valid")
        )
        hidden_counts = list_hidden_counts(outcome_counts, "valid")
        if hidden_counts or is_small_count(count_events(valid_labels), min_count):
            result = result._replace(validation=redact_validation(result.validation, len(valid_labels)))
        if task_inputs.learning_curves is not None:
            plot_rows += curves.compute_learning_curves(
                task, task_inputs.learning_curves, result, len(valid_labels), hidden_counts
            )
        plot_rows += curves.compute_analysis_sweep(task, result, analysis_count)
        if task_inputs.importance is not None:
            result.details["importance"] = mask_importance(task_inputs.importance, min_count)
        if task_inputs.audit is not None:
            result.details["audit"] = mask_audit(task_inputs.audit, train_labels, min_count)
        results[task] = result

    variables = _collect_variables(stays, visits, attributes[settings.subgroups])
    for name, values in () if measurements is None else measurements.items():
        if visits["patient_id"][values.notna()].nunique() >= min_count:
            variables.setdefault(f"{name}, last value", values)
    metrics = StudyMetrics(
        data=data,
        characteristics=describe_characteristics(variables, visits, list(inputs), data, min_count),
        models={task: result.models for task, result in results.items()},
        differences={task: result.differences for task, result in results.items()},
        subgroups={task: result.subgroups for task, result in results.items()},
        validation={task: result.validation for task, result in results.items()},
        details={task: result.details for task, result in results.items()},
        plots=curves.build_plot_tables(plot_rows, data["source"]),
    )
    return metrics, results


def _collect_variables(
    stays: pa.Table, visits: pd.DataFrame, subgroups: pd.DataFrame
) -> dict[str, pd.Series]:
    """Return the variables of Table 1: age, sex, subgroup columns, predictors and numbers of codes."""
    variables = {"age": visits["age"], "sex": visits["sex"]}
    for name in subgroups:
        variables.setdefault(name, subgroups[name])
    for name in tables.list_feature_columns(stays.column_names):
        variables.setdefault(name.removeprefix(tables.FEATURE_PREFIX), visits[name])
    for kind in tables.CODE_KINDS:
        if (code_counts := pc.list_value_length(stays[kind]).to_pandas()).any():
            variables.setdefault(f"{kind} per stay", code_counts)
    return variables
