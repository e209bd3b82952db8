"""The codes that a model was trained on."""

from collections import Counter, defaultdict
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.tables import CODE_KINDS, TITLE_COLUMNS
from intellicare.terminology.code_maps import CodeMaps

type TrainingCodes = dict[str, dict[str, str | None]]  # kind -> code -> the source's title


def collect_training_codes(training_visits: pd.DataFrame, maps: CodeMaps) -> TrainingCodes:
    """Return each training code with its most frequent source title, or None if `maps` has its title.

    The titles are stored because a visit table has none, and an unmapped drug is grouped by its title.
    """
    training_codes = {}
    for kind, title_column in zip(CODE_KINDS, TITLE_COLUMNS, strict=True):
        title_counts_by_code: dict[str, dict[str, int]] = defaultdict(dict)
        for (code, title), count in Counter(
            zip(chain(*training_visits[kind]), chain(*training_visits[title_column]), strict=True)
        ).items():
            title_counts_by_code[code][title] = count
        training_codes[kind] = {
            code: None
            if maps.describe(code).title in title_counts
            else max(title_counts, key=title_counts.__getitem__)
            for code, title_counts in sorted(title_counts_by_code.items())
        }
    return training_codes


def count_unseen_codes(visits: pa.Table, training_codes: TrainingCodes) -> np.ndarray:
    """Return, for each stay, the number of its codes that are not in `training_codes`."""
    counts = np.zeros(len(visits), np.int64)
    for kind in CODE_KINDS:
        is_seen = pc.is_in(pc.list_flatten(visits[kind]), pa.array(list(training_codes[kind]), pa.string()))
        rows = pc.list_parent_indices(visits[kind]).filter(pc.invert(is_seen))
        counts += np.bincount(rows.to_numpy(), minlength=len(visits))
    return counts


def find_absent_kinds(stays: pa.Table, training_codes: TrainingCodes) -> list[str]:
    """Return the code kinds that occur in `training_codes` but in none of `stays`."""
    return [kind for kind in CODE_KINDS if training_codes[kind] and not len(pc.list_flatten(stays[kind]))]
