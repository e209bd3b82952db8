"""Classify codes against the training vocabulary, and find stays with too few readable codes to score."""

from collections import Counter
from collections.abc import Callable, Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.cohorts.model import CohortModel
from intellicare.scoring.training_codes import TrainingCodes
from intellicare.tables import CODE_KINDS, TITLE_COLUMNS
from intellicare.terminology.code_maps import CodeMaps

_CATEGORY_LENGTHS = {"ICD9CM": 3, "ICD10CM": 3, "ICD9PROC": 2, "ICD10PROC": 3, "NDC": 9}
# An ICD version with a smaller fraction of the training codes of a kind counts as absent from training.
_MIN_ICD_VERSION_FRACTION = 0.01
_REQUIRED_CONDITIONS_FRACTION = 0.99


class CodeStatus(IntEnum):
    SEEN = 0  # a training stay had the code
    RELATED = 1  # a training stay had a code of its category or group
    UNKNOWN = 2  # training had its code system, but no related code
    OTHER_SYSTEM = 3  # training had no code of its system, or practically none


class _CodeCounts(NamedTuple):
    """Numbers of codes of one kind, by stay."""

    total: np.ndarray
    readable: np.ndarray
    other_system: np.ndarray
    other_icd_version: np.ndarray


def _get_system(code: str) -> str:
    return code.partition(":")[0]


def compute_diagnosed_fraction(cohorts_directory: Path) -> float:
    """Return the fraction of the cohort model's training stays that have a condition."""
    model = CohortModel.load(cohorts_directory)
    conditions = model.anchors[:, : len(model.vocabulary["conditions"])]
    return np.count_nonzero(np.diff(conditions.indptr)) / max(conditions.shape[0], 1)


class TrainingVocabulary:
    """`get_diagnosed_fraction` returns the fraction of training stays that had a condition."""

    def __init__(
        self,
        training_codes: TrainingCodes,
        maps: CodeMaps,
        get_diagnosed_fraction: Callable[[], float] = lambda: 0,
        *,
        allows_no_codes: bool = False,
    ) -> None:
        self._min_code_count = 0 if allows_no_codes else 1
        self._get_diagnosed_fraction = get_diagnosed_fraction
        self._training_codes, self._maps = training_codes, maps
        self._keys = {
            kind: {key for code in training_codes[kind] for key in self._iterate_keys(code, None)}
            for kind in CODE_KINDS
        }
        self._systems = {kind: set(map(_get_system, keys)) for kind, keys in self._keys.items()}
        for kind in CODE_KINDS:
            for system, code_count in Counter(map(_get_system, training_codes[kind])).items():
                if system.startswith("ICD") and code_count < _MIN_ICD_VERSION_FRACTION * len(
                    training_codes[kind]
                ):
                    self._systems[kind].remove(system)

    def _iterate_keys(self, code: str, title: str | None) -> Iterator[str]:
        """Yield the category and groups of `code`. Related codes share a key."""
        system, _, value = code.partition(":")
        length = 4 if code.startswith("ICD9CM:E") else _CATEGORY_LENGTHS.get(system)
        yield f"{system}:{value[:length]}"
        for group in self._maps.describe(code, title).groups:
            # Both ICD versions map to CCS groups, but most of a model's weights are on one version's codes.
            yield f"{system}:{group}" if system.startswith("ICD") else group

    def classify_code(self, kind: str, code: str, title: str) -> CodeStatus:
        if code in self._training_codes[kind]:
            return CodeStatus.SEEN
        if not self._keys[kind].isdisjoint(self._iterate_keys(code, title)):
            return CodeStatus.RELATED
        return CodeStatus.UNKNOWN if _get_system(code) in self._systems[kind] else CodeStatus.OTHER_SYSTEM

    def _count_codes(self, visits: pa.Table, kind: str) -> _CodeCounts:
        codes = pc.list_flatten(visits[kind])
        titles = pc.list_flatten(visits[TITLE_COLUMNS[CODE_KINDS.index(kind)]])
        distinct_codes = codes.unique()
        distinct_titles = titles.take(pc.index_in(distinct_codes, codes))
        pairs = zip(distinct_codes.to_pylist(), distinct_titles.to_pylist(), strict=True)
        indices = pc.index_in(codes, distinct_codes).to_numpy()
        statuses = np.array([self.classify_code(kind, *pair) for pair in pairs], np.int8)[indices]
        is_icd = pc.starts_with(codes, "ICD").to_numpy()
        is_other_system = statuses == CodeStatus.OTHER_SYSTEM
        rows = pc.list_parent_indices(visits[kind]).to_numpy()
        selections = (rows, rows[statuses <= CodeStatus.RELATED], rows[is_other_system])
        return _CodeCounts(
            *(
                np.bincount(selection, minlength=len(visits))
                for selection in (*selections, rows[is_other_system & is_icd])
            )
        )

    def find_unreadable_stays(self, visits: pa.Table) -> dict[str, str]:
        """Return the reason, by visit id, for each stay that the model cannot read."""
        reasons: dict[str, str] = {}
        if not len(visits):
            return reasons

        def reject_stays(is_rejected: np.ndarray, cause: str) -> None:
            for visit_id in visits["visit_id"].filter(is_rejected).to_pylist():
                reasons.setdefault(visit_id, f"the model cannot read it: {cause}")

        zeros = np.zeros(len(visits), np.int64)
        counts = {kind: self._count_codes(visits, kind) for kind in CODE_KINDS if self._training_codes[kind]}
        for kind, count in counts.items():
            # Procedure columns often mix in CPT codes and names of routine services, which ICD omits.
            other_count = count.other_icd_version if kind == "procedures" else count.other_system
            systems = " or ".join(
                sorted(self._systems[kind] & set(map(_get_system, self._training_codes[kind])))
            )
            cause = f"of its {kind} are not in a code system of training ({systems})"
            reject_stays((other_count > 0) & (2 * other_count >= count.total), f"at least half {cause}")
            if kind == "conditions":  # one diagnosis, such as septic shock, can determine the risk
                reject_stays(count.other_icd_version > 0, f"one or more {cause}")

        # A single rare drug is normal in held-out stays; several with no readable one indicate a format.
        for kind, min_count in (("conditions", 1), ("medications", 2)):
            if kind in counts:
                reject_stays(
                    (counts[kind].total >= min_count) & (counts[kind].readable == 0),
                    f"all of its {kind} are unrelated to any code of training",
                )

        has_no_conditions = (counts["conditions"].total if "conditions" in counts else zeros) == 0
        total_count = sum((count.total for count in counts.values()), zeros)
        readable_count = sum((count.readable for count in counts.values()), zeros)
        reject_stays((total_count == 0) & (self._min_code_count > 0), "it has no codes")
        reject_stays(
            has_no_conditions & (2 * readable_count < np.maximum(total_count, self._min_code_count)),
            "most of its codes are unrelated to any code of training",
        )
        if has_no_conditions.any() and self._get_diagnosed_fraction() >= _REQUIRED_CONDITIONS_FRACTION:
            reject_stays(has_no_conditions, "it has no conditions, unlike practically every training stay")
        return reasons
