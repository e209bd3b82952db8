"""Rounded counts, ranges of counts, and the measurements of Table 1."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intellicare.evaluation.confusion import ConfusionBounds, bound_count, summarize_bounds
from intellicare.evaluation.disclosure import round_parts
from intellicare.evaluation.measurements import collect_last_values
from intellicare.features.cutoff import VisibleEvents


@pytest.mark.parametrize("total", [12, 21, 22, 45, 301, 306, 328])
def test_every_small_part_is_consistent_with_the_rounded_parts_and_the_total(total):
    small_counts_by_output = {}
    for small, second in itertools.product(range(1, 11), [0, *range(11, total - 20)]):
        counts = {"first": total - small - second, "second": second, "small": small}
        small_counts_by_output.setdefault(tuple(round_parts(counts, 11).values()), set()).add(small)
    assert all(counts == set(range(1, 11)) for counts in small_counts_by_output.values())


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(11, 70), min_size=1, max_size=4))
def test_ranges_partition_the_counts_and_span_every_small_distance(gaps):
    published = [0, *itertools.accumulate(gaps)]
    for count in range(published[-1] + 1):
        low, high = bound_count(count, published, 11)
        assert low <= count <= high
        assert bound_count(low, published, 11) == bound_count(high, published, 11) == (low, high)
        assert high - low >= 9 or not 0 < min(abs(count - other) for other in published) < 11


def test_metric_ranges_contain_the_metrics_of_every_matrix_within_the_bounds():
    ranges = summarize_bounds(ConfusionBounds((28, 37), (45, 54), 38, 274), 0.2)
    for true_positives, false_positives in itertools.product(range(28, 38), range(45, 55)):
        true_negatives = 274 - false_positives
        expected = {
            "sensitivity": true_positives / 38,
            "specificity": true_negatives / 274,
            "ppv": true_positives / (true_positives + false_positives),
            "npv": true_negatives / (true_negatives + 38 - true_positives),
            "net_benefit": (true_positives - false_positives / 4) / 312,
        }
        for name, value in expected.items():
            assert ranges[f"{name}_low"] < ranges[f"{name}_min"] <= round(value, 4)
            assert round(value, 4) <= ranges[f"{name}_max"] < ranges[f"{name}_high"]


def test_last_values_are_numeric_visible_and_from_the_current_stay():
    rows = [
        ("a", "pulse", 9, 70, True),
        ("a", "pulse", 2, 80, True),
        ("a", "pulse", -1, 99, True),
        ("a", "culture=positive", 1, np.nan, True),
        ("b", "pulse", 500, 60, False),
        ("c", "pulse", 3, 65, True),
        ("c", "lactate", 3, 1.1, True),
    ]
    frame = pd.DataFrame(rows, columns=["visit_id", "code", "hours_before", "value", "is_current"])
    values = collect_last_values(VisibleEvents.from_frame(frame), pd.Series(["c", "b", "a"]))
    expected = pd.DataFrame({"pulse": [65, np.nan, 80], "lactate": [1.1, np.nan, np.nan]})
    pd.testing.assert_frame_equal(values, expected)
