"""The selection of episodes as samples, with a reason for each exclusion."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from intellicare import tables
from intellicare.ehr import grouping, history, ragged, timeline
from intellicare.ehr.attributes import list_descriptive_columns
from intellicare.ehr.config import DataConfig, TaskDefinition
from intellicare.ehr.prediction_times import compute_episode_times, to_mask
from intellicare.ehr.split import assign_folds
from intellicare.errors import InputError
from intellicare.terminology.code_maps import CodeMaps

# Exclusion reasons in order of precedence: a stay is counted under the first that applies.
EXCLUSION_REASONS = {
    "after_death": "it follows the patient's death",
    "merged": "it continues the previous stay and was merged into it",
    "discharge_before_admission": "its discharge precedes its admission",
    "under_min_age": "the patient is younger than data.min_age",
    "ended_before_prediction": "it ended, or the patient died, by data.prediction_time",
    "no_later_stay": "the paper's rules need a later stay",
    "no_codes": "it has no codes",
    "only_death_codes": "its only codes record the death itself, and those are not model inputs",
    "missing_code_type": "the paper's rules need conditions, procedures and medications",
    "too_few_codes": "it has fewer codes than data.min_codes",
    "too_many_codes": "it has more codes than data.max_codes",
    "not_in_visit_ids": "data.visit_ids does not list it",
    "filtered": "it does not satisfy data.filter",
    "not_sampled": "it is outside the sample of data.max_visits",
    "no_split": "the column that assigns splits is empty for it",
    "patient_in_other_split": "an earlier stay of the patient is in another split",
    "over_max_train_stays": "it is outside the sample of split.max_train_stays",
}


def _count_codes(episode_codes: list[grouping.EpisodeCodes]) -> np.ndarray:
    return np.array([ragged.get_lengths(codes.indices) for codes in episode_codes])  # [kinds, episodes]


class EpisodeSelection:
    """The episodes built from `stays`, with the indices of those that have not been excluded."""

    def __init__(
        self,
        stays: pa.Table,
        data: DataConfig,
        definitions: Mapping[str, TaskDefinition],
        *,
        has_events: bool,
        is_scoring: bool = False,
        keep_death_codes: bool = False,
    ) -> None:
        self.data = data
        self.timeline = timeline.build_timeline(stays, data, definitions)
        self.episodes = self.timeline.episodes
        self.times = compute_episode_times(self.episodes, data)
        self.stays = stays.drop_columns([*tables.CODE_KINDS, *tables.TITLE_COLUMNS])
        self.has_given_times = tables.PREDICTION_TIME_COLUMN in stays.column_names
        self.is_at_discharge = data.prediction_hours is None and not self.has_given_times
        rows = self.timeline.rows
        is_episode_start = np.diff(self.timeline.episode, prepend=-1) > 0
        self._first_rows = rows[is_episode_start]
        self.selected_indices = np.arange(len(self.episodes))
        self.excluded_rows = {
            "after_death": np.flatnonzero(np.bincount(rows, minlength=len(stays)) == 0),
            "merged": rows[~is_episode_start],
        }

        self.billing_codes = [
            grouping.merge_episode_codes(stays[kind], stays[titles], self.timeline)
            for kind, titles in zip(tables.CODE_KINDS, tables.TITLE_COLUMNS, strict=True)
        ]
        has_codes = _count_codes(self.billing_codes).any(axis=0)
        if data.rules == "corrected" and not keep_death_codes:
            conditions, procedures, medications = self.billing_codes
            self.billing_codes = [*map(grouping.drop_death_codes, (conditions, procedures)), medications]
        self.visible_codes = [self._select_visible_codes(codes) for codes in self.billing_codes]
        source_features = tables.list_feature_columns(stays.column_names)
        self.features = {name: stays[name].take(self._first_rows) for name in source_features}
        if self.times.is_dated.any() and data.history_days != 0 and not self.has_given_times:
            self.features = history.build_prior_stay_features(self.episodes, self.times) | self.features

        needs_codes = self.is_at_discharge and not has_events and not source_features
        self._apply_rules(has_codes, needs_codes=needs_codes, is_scoring=is_scoring)

    def _select_visible_codes(self, codes: grouping.EpisodeCodes) -> grouping.EpisodeCodes:
        if self.is_at_discharge:
            return codes
        if not self.has_given_times:
            return history.merge_earlier_codes(codes, self.times)
        is_known = to_mask(self.episodes["discharged"].is_null())
        return grouping.clear_lists(codes, ~is_known & (self.times.end > self.times.prediction_time))

    def _apply_rules(self, has_codes: np.ndarray, *, needs_codes: bool, is_scoring: bool) -> None:
        data, code_counts = self.data, _count_codes(self.visible_codes)
        total_counts = code_counts.sum(axis=0)
        if data.rules == "corrected":
            masks = {
                "discharge_before_admission": self.episodes["is_reversed"].to_numpy(),
                "under_min_age": self.episodes["age"].to_numpy() < data.min_age,
                "ended_before_prediction": self.times.is_over,
                "no_codes": needs_codes & ~has_codes,
                "only_death_codes": needs_codes & (total_counts == 0),
            }
        else:
            masks = {
                "no_later_stay": (not is_scoring) & ~self.episodes["has_follow_up"].to_numpy(),
                "missing_code_type": code_counts.min(axis=0) == 0,
            }
        masks["too_few_codes"] = total_counts < (data.min_codes or 0)
        masks["too_many_codes"] = total_counts > (data.max_codes or np.inf)
        for reason, is_excluded in masks.items():
            self.exclude(reason, is_excluded[self.selected_indices])

    def get_column(self, name: str) -> pa.ChunkedArray:
        return self.episodes[name].take(self.selected_indices)

    def get_named_columns(self) -> dict[str, pa.ChunkedArray]:
        """Return the predictors and attributes of the selected episodes, by their prefixed names."""
        first_rows = self._first_rows[self.selected_indices]
        names = list_descriptive_columns(self.stays.column_names)
        return {name: self.stays[name].take(first_rows) for name in names} | {
            name: values.take(self.selected_indices) for name, values in self.features.items()
        }

    def exclude(self, reason: str, is_excluded: np.ndarray) -> None:
        self.excluded_rows[reason] = self._first_rows[self.selected_indices[is_excluded]]
        self.selected_indices = self.selected_indices[~is_excluded]

    def count_censored(self) -> dict[str, int]:
        """Count, by task, the samples whose label is null because follow-up ended before the outcome."""
        counts = {
            task: labels.take(self.selected_indices[self.timeline.is_censored[task][self.selected_indices]])
            for task, labels in self.timeline.labels.items()
        }
        return {task: labels.null_count for task, labels in counts.items() if labels.null_count}

    def require_nonempty(self) -> None:
        if not len(self.selected_indices):
            reasons = "; ".join(
                EXCLUSION_REASONS[reason] for reason, rows in self.excluded_rows.items() if len(rows)
            )
            path = self.data.path
            raise InputError(
                f"{path or 'data'}: every stay is excluded ({reasons}); check data.rules and the filters"
                if reasons
                else f"data.path: {path} contains no stays"
            )

    def build_visits(
        self, split: np.ndarray | str, maps: CodeMaps, *, include_labels: bool = True
    ) -> tuple[pa.Table, list[grouping.GroupedCodes]]:
        columns = {
            name: self.get_column(name) for name in self.episodes.column_names if name in tables.VISITS.names
        }
        columns["split"] = pa.array(np.broadcast_to(split, len(self.selected_indices)).tolist(), pa.string())
        columns["fold"] = pa.array(assign_folds(columns["patient_id"].to_pylist()))
        code_columns = [
            grouping.group_codes(codes, self.selected_indices, maps) for codes in self.visible_codes
        ]
        for *names, grouped_codes in zip(
            tables.CODE_KINDS, tables.GROUP_COLUMNS, tables.TITLE_COLUMNS, code_columns, strict=True
        ):
            columns |= zip(
                names, (grouped_codes.codes, grouped_codes.groups, grouped_codes.titles), strict=True
            )
        extra_columns = self.features | (self.timeline.labels if include_labels else {})
        columns |= {name: values.take(self.selected_indices) for name, values in extra_columns.items()}
        return tables.cast_to_schema(pa.table(columns), tables.VISITS), code_columns
