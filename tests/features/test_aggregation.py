import numpy as np
import pandas as pd
import pytest

from intellicare.features.aggregation import EventGroups, SortedEvents

REFERENCES = {
    "deviation": pd.Series.std,
    "change": lambda values: values.iloc[-1] - values.iloc[0] if len(values) > 1 else np.nan,
    "lower_quartile": lambda values: values.quantile(0.25),
    "median": pd.Series.median,
    "upper_quartile": lambda values: values.quantile(0.75),
}


@pytest.mark.parametrize("event_count", [0, 150])
@pytest.mark.parametrize("statistic", REFERENCES)
def test_statistic_matches_pandas(statistic, event_count):
    rng = np.random.default_rng(0)
    samples, zeros = np.sort(rng.integers(50, size=event_count)), np.zeros(event_count, int)
    values = rng.normal(size=event_count).round(1).astype(np.float32)
    groups = EventGroups(SortedEvents(zeros, samples, zeros, values, zeros == 0))
    expected = [REFERENCES[statistic](group) for _, group in pd.Series(values).groupby(samples)]
    np.testing.assert_allclose(groups.compute_statistic(statistic), expected, atol=1e-6)
