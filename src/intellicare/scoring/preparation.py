"""Turn an input into a model's samples, with the functions and the prediction time of training."""

import contextlib
import datetime
import logging
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intellicare import tables
from intellicare.ehr.attributes import normalize_name
from intellicare.ehr.config import DataConfig
from intellicare.ehr.prepare import EXCLUSION_REASONS, prepare_for_scoring, prepare_test_set
from intellicare.ehr.sources.table.unused_columns import get_unused_columns, raise_deferred_column_error
from intellicare.errors import InputError
from intellicare.features.cutoff import VisibleEvents
from intellicare.io.files import read_json
from intellicare.io.temporary import create_temporary_directory
from intellicare.scoring.bundle import Bundle
from intellicare.scoring.input_checks import InputChecker
from intellicare.scoring.measurements import normalize_code_case
from intellicare.scoring.predictor_alignment import align_source_predictors, select_model_predictors
from intellicare.scoring.readability import TrainingVocabulary, compute_diagnosed_fraction
from intellicare.scoring.reading import ScoringInput
from intellicare.scoring.training_codes import TrainingCodes, count_unseen_codes, find_absent_kinds
from intellicare.terminology.code_maps import CodeMaps
from intellicare.variants import CODES_BASELINE

_LOG = logging.getLogger("intellicare.api")


class Samples(NamedTuple):
    stays: pa.Table  # the input's STAYS
    visits: pa.Table  # VISITS with the model's predictors; a stay in `reasons` serves only as history
    events: VisibleEvents
    reasons: dict[str, str]  # why a stay has no score, by visit id
    unseen_counts: pd.Series  # by visit id
    counts: dict[str, Any]  # of a labelled input, as in artifacts/counts.json
    is_codes_only: bool  # only `Bundle.featureless_models` may score them


class SamplePreparer:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._manifest, self._profile = bundle, bundle.manifest, bundle.manifest.inputs

    @cached_property
    def _training_codes(self) -> TrainingCodes:
        return read_json(self._bundle.training_codes_file)

    @cached_property
    def maps(self) -> CodeMaps:
        titles = {code: title for codes in self._training_codes.values() for code, title in codes.items()}
        directory = self._bundle.code_maps_directory
        return CodeMaps.load(directory if directory.exists() else None, titles)

    @cached_property
    def vocabulary(self) -> TrainingVocabulary:
        profile, cohorts_directory = self._profile, self._bundle.cohorts_directory
        return TrainingVocabulary(
            self._training_codes,
            self.maps,
            cache(
                lambda: (
                    profile.diagnosed_fraction if profile else compute_diagnosed_fraction(cohorts_directory)
                )
            ),
            allows_no_codes=profile is not None and profile.codeless_fraction > 0,
        )

    @contextlib.contextmanager
    def prepare_samples(
        self,
        source: ScoringInput,
        models: Collection[str],
        *,
        allow_missing_inputs: bool,
        allow_fallback: bool,
        validation_data: DataConfig | None = None,
        used_columns: Collection[str] = (),
    ) -> Iterator[Samples]:
        """Yield the samples for `models`. Their events are in a temporary directory until the block ends.

        With `validation_data`, which replaces the model's settings, the samples are filtered and labelled.
        With `allow_fallback`, an incomplete input is not an error if CODES_BASELINE can score it.
        """
        manifest, profile = self._manifest, self._profile
        self._check_columns(source.stays, used_columns, is_labelled=validation_data is not None)
        stays, absent_predictors = align_source_predictors(source.stays, profile)
        options: dict[str, Any] = {"keep_death_codes": not manifest.excludes_death_codes}
        if profile and profile.measurement_keys:
            options["events"] = source.events or ()
        elif source.source == "table" and source.events is not None:
            _LOG.warning("The events are not used: the model was trained without any.")
        with contextlib.ExitStack() as stack:
            if profile and (profile.measurement_keys or profile.history_fraction):
                options["events_directory"] = stack.enter_context(create_temporary_directory()) / "events"
            counts: dict[str, Any] = {}
            if validation_data is None:
                visits, reasons = prepare_for_scoring(stays, manifest.data, self.maps, **options)
                reasons = _state_prediction_time(reasons, manifest.data)
                reasons = _find_premature_stays(source, manifest.data) | reasons
            else:
                visits, _, counts = prepare_test_set(
                    stays, validation_data, self.maps, task_definitions=manifest.task_definitions, **options
                )
                reasons = {}
            visits = select_model_predictors(visits, profile, is_history_known=source.has_patient_ids)
            events = VisibleEvents.empty(is_at_discharge=manifest.data.prediction_hours is None)
            unseen_counts = count_unseen_codes(visits, self._training_codes)
            if profile and "events_directory" in options:
                events = VisibleEvents.open(options["events_directory"])
                normalize_code_case(events, profile.measurement_keys)
            is_codes_only = False
            if profile and len(visits):
                checker = InputChecker(profile, visits)
                checker.check_predictors(absent_predictors)
                checker.check_history()
                checker.check_measurements(events, has_event_table=source.events is not None)
                can_fall_back = (
                    allow_fallback and not allow_missing_inputs and CODES_BASELINE in manifest.baselines
                )
                if set(models) <= set(self._bundle.featureless_models):
                    is_codes_only = bool(checker.errors)
                elif is_codes_only := can_fall_back and bool(checker.errors):
                    _LOG.warning(
                        f"Using {CODES_BASELINE}, which reads only age, sex and codes: the input lacks "
                        "measurements, predictors or earlier stays. --model stack lists what is missing."
                    )
                else:
                    reasons = _report_findings(checker, allow_missing_inputs=allow_missing_inputs) | reasons
                    unseen_counts += checker.unseen_counts
            reasons = self.vocabulary.find_unreadable_stays(visits) | reasons
            visit_ids = visits["visit_id"].to_pandas()
            yield Samples(
                stays, visits, events, reasons, pd.Series(unseen_counts, visit_ids), counts, is_codes_only
            )

    def _check_columns(self, stays: pa.Table, used_columns: Collection[str], *, is_labelled: bool) -> None:
        has_label_times = self._profile is not None and self._profile.has_label_times
        if has_label_times != (tables.PREDICTION_TIME_COLUMN in stays.column_names):
            raise InputError(
                "the model's prediction times came from MEDS label files; pass --source meds and "
                "-S 'data.labels={TASK: FILE}'"
                if has_label_times
                else "data.labels cannot be set: the model's prediction time is data.prediction_time"
            )
        if is_labelled or self._bundle.has_encoder_history():  # both need each patient's stays
            raise_deferred_column_error(stays)
        used_names = set(map(normalize_name, used_columns))
        if headers := [name for name in get_unused_columns(stays) if normalize_name(name) not in used_names]:
            _LOG.warning(f"Unused columns of the input: {', '.join(map(repr, headers))}.")
        for kind in find_absent_kinds(stays, self._training_codes):
            _LOG.warning(
                f"No stay in the input has {kind}, but training stays did. They are read as having "
                "none; if the column has another name, map it with data.columns."
            )


def _report_findings(checker: InputChecker, *, allow_missing_inputs: bool) -> dict[str, str]:
    """Raise or log the findings of `checker`, and return the reasons that exclude stays."""
    if checker.errors and not allow_missing_inputs:
        raise InputError(
            "the input lacks data that the model was trained with:\n"
            + "".join(f"  - {error}\n" for error in checker.errors)
            + "To score it anyway, pass --allow-missing-inputs (allow_missing_inputs=True in Python). "
            "The study's metrics do not apply to such scores."
        )
    for message in (*checker.errors, *checker.warnings):
        _LOG.warning(f"The input differs from training: {message}.")
    if allow_missing_inputs and (checker.errors or checker.reasons):
        _LOG.warning("Stays are scored with missing inputs, so the study's metrics do not apply.")
    return {} if allow_missing_inputs else checker.reasons


def _state_prediction_time(reasons: dict[str, str], data: DataConfig) -> dict[str, str]:
    ended = EXCLUSION_REASONS["ended_before_prediction"]
    suffix = f" ({data.prediction_hours or 0:g} hours after admission)"
    return {visit_id: reason + suffix * (reason == ended) for visit_id, reason in reasons.items()}


def _find_premature_stays(source: ScoringInput, data: DataConfig) -> dict[str, str]:
    """Return a reason for each stay in progress whose prediction time is after now or data.end_date."""
    if not (hours := data.prediction_hours):
        return {}
    is_open = pc.field("discharged").is_null() & pc.field("los_days").is_null()
    stays = source.stays.select(["visit_id", "admitted", "discharged", "los_days"]).filter(is_open)
    now = datetime.datetime.now(datetime.UTC if source.has_time_zones else None).replace(tzinfo=None)
    day = np.timedelta64(1, "D")
    end = min(np.datetime64(now), np.datetime64(data.end_date or datetime.date.max) + day)
    admitted = stays["admitted"].to_numpy()
    # An admission far in the future is a shifted date, which cannot be compared with the clock.
    is_premature = (admitted + np.timedelta64(round(hours * 3600), "s") > end) & (admitted < end + day)
    reason = f"it has not reached the prediction time ({hours:g} hours after admission)"
    return dict.fromkeys(stays["visit_id"].filter(is_premature).to_pylist(), reason)
