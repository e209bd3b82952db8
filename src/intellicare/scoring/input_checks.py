"""Detect an input that lacks the predictors, history or measurements that a model was trained with."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import bdtrc

from intellicare.features.cutoff import VisibleEvents
from intellicare.scoring.measurements import count_measurements
from intellicare.scoring.profile import PRIOR_STAYS, InputProfile
from intellicare.tables import FEATURE_PREFIX

_SIGNIFICANCE_LEVEL = 1e-4
_MAX_LISTED_NAMES = 8
_MAX_RARE_FRACTION = 0.01  # the model has not learned a case that fewer training stays show
_MIN_COMMON_FRACTION = 0.1  # of the training stays, for a measurement that is reported by name


def _is_improbable(count: int, total: int, training_fraction: float) -> bool:
    """Return whether `count` or more of `total` stays is incompatible with `training_fraction`."""
    return count > 0 and bool(bdtrc(count - 1, total, training_fraction) < _SIGNIFICANCE_LEVEL)


def _format_names(names: Iterable[str]) -> str:
    quoted_names = [repr(name.removeprefix(FEATURE_PREFIX)) for name in names]
    omitted_count = len(quoted_names) - _MAX_LISTED_NAMES
    return ", ".join(quoted_names[:_MAX_LISTED_NAMES]) + f" and {omitted_count} more" * (omitted_count > 0)


def _strip_unit(code: str) -> str:
    return re.sub(r" \[.*\]$", "", code).casefold()


class InputChecker:
    """Collects `errors` and `warnings` about the whole input, and `reasons` for single stays by visit id."""

    def __init__(self, profile: InputProfile, visits: pa.Table) -> None:
        self._profile, self._visits, self._visit_ids = profile, visits, visits["visit_id"].to_pandas()
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.reasons: dict[str, str] = {}
        self.unseen_counts = np.zeros(len(visits), np.int64)  # of measurement codes

    def _reject_stays(self, is_rejected: np.ndarray, reason: str) -> None:
        self.reasons = dict.fromkeys(self._visit_ids[is_rejected], reason) | self.reasons

    def check_predictors(self, absent_names: list[str]) -> None:
        predictors, stay_count = self._profile.predictors, len(self._visits)
        names = [name for name in self._profile.source_predictors if not predictors[name].is_constant]
        if absent_names := [name for name in names if name in absent_names]:
            self.errors.append(
                f"it has no column for the predictors {_format_names(absent_names)} "
                "(add each one, or map it with data.columns)"
            )
        for name in (name for name in names if name not in absent_names):
            predictor, values = predictors[name], self._visits[name].drop_null()
            if not len(values):
                if _is_improbable(stay_count, stay_count, predictor.missing_fraction):
                    self.errors.append(f"the predictor {_format_names([name])} is empty for every stay")
            elif predictor.categories:
                is_known = pc.is_in(values, pa.array(predictor.categories)).to_numpy()
                if _is_improbable(int((~is_known).sum()), len(values), predictor.rare_fraction):
                    is_majority = 2 * is_known.sum() < len(values)
                    (self.errors if is_majority else self.warnings).append(
                        f"{'most' if is_majority else 'some'} values of {_format_names([name])} are not "
                        f"categories of training ({_format_names(predictor.categories)})"
                    )

    def check_history(self) -> None:
        profile = self._profile
        if not profile.history_fraction:
            return
        prior_stays = self._visits[PRIOR_STAYS].to_numpy()
        is_unknown = np.isnan(prior_stays)
        if profile.predictors[PRIOR_STAYS].missing_fraction < _MAX_RARE_FRACTION:
            if is_unknown.all():
                self.errors.append(
                    "the patients' earlier stays are unknown (give patient_id and admitted, and a row for "
                    "each earlier stay)"
                )
            else:
                reason = "its history is unknown: a stay of the patient has no admission date"
                self._reject_stays(is_unknown, reason)
        if (known_count := int((~is_unknown).sum())) and not (prior_stays > 0).any():
            is_error = _is_improbable(known_count, known_count, 1 - profile.history_fraction)
            (self.errors if is_error else self.warnings).append(
                f"no stay has an earlier one, unlike {profile.history_fraction:.0%} of the training stays "
                "(each is read as the patient's first; add a row for each earlier stay)"
            )

    def check_measurements(self, events: VisibleEvents, *, has_event_table: bool) -> None:
        profile, stay_count = self._profile, len(self._visits)
        if not profile.measurements:
            return
        expected = f"the most frequent codes of training are {_format_names(profile.measurements)}"
        if not has_event_table:
            self.errors.append(f"it has no events (pass --events FILE, or events= in Python; {expected})")
            return
        counts = count_measurements(self._visit_ids, events, profile.measurement_keys)
        known, self.unseen_counts = counts.known_by_stay, counts.unknown_by_stay
        # Extra codes are harmless where a stay also has the usual number of known ones.
        is_unreadable = (self.unseen_counts > known) & (2 * known < profile.measurements_per_stay)
        if 2 * is_unreadable.sum() > np.count_nonzero(known + self.unseen_counts):
            self.errors.append(f"most of its event codes or their units are unknown ({expected})")
            return
        if not counts.has_current.any() and _is_improbable(
            stay_count, stay_count, profile.unmeasured_fraction
        ):
            self.errors.append(
                "no stay has an event by the prediction time (check the events' ids and times)"
            )
            return
        self._reject_stays(
            is_unreadable & (self.unseen_counts > 1),
            "the model cannot read it: most of its event codes or their units are unknown",
        )
        if profile.unmeasured_fraction < _MAX_RARE_FRACTION:
            self._reject_stays(
                (known == 0) | ~counts.has_current,
                "it has no known event by the prediction time, unlike practically every training stay",
            )
        is_present = counts.stays_by_code > 0
        self._check_absent_codes(events.codes["code"][is_present], counts.is_known_code[is_present])

    def _check_absent_codes(self, codes: pd.Series, is_known: np.ndarray) -> None:
        present_codes, unknown_names = set(codes), set(map(_strip_unit, codes[~is_known]))
        fractions = {
            code: entry.stay_fraction
            for code, entry in self._profile.measurements.items()
            if entry.stay_fraction >= _MIN_COMMON_FRACTION and code not in present_codes
        }
        if mismatched_codes := [code for code in fractions if _strip_unit(code) in unknown_names]:
            self.errors.append(
                f"the events of {_format_names(mismatched_codes)} have another unit or none "
                "(convert them, and give the unit in the column unit)"
            )
        stay_count = len(self._visits)
        if absent_codes := [
            code
            for code, fraction in fractions.items()
            if code not in mismatched_codes and _is_improbable(stay_count, stay_count, 1 - fraction)
        ]:
            self.warnings.append(f"no stay has {_format_names(absent_codes)}, which training stays had")
