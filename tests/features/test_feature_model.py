"""Test the selection, values and files of the feature columns."""

import numpy as np
import pandas as pd
import pytest
import support
from pandas.testing import assert_frame_equal

from intellicare.errors import InputError
from intellicare.features import cutoff, matrix
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.model import FeatureModel
from intellicare.features.scaling import fit_scaler


def create_visits(stay_count, **predictors):
    columns = {f"feature:{name}": np.resize(values, stay_count) for name, values in predictors.items()}
    return pd.DataFrame({"visit_id": np.arange(stay_count).astype(str), "split": "train"} | columns)


def create_events(seed, event_count=1500, stay_count=30):
    rng = np.random.default_rng(seed)
    hours = rng.exponential(30, event_count).round(0)  # with ties, and events on a window's boundary
    events = {
        "visit_id": rng.integers(stay_count, size=event_count).astype(str),
        "code": rng.choice(["a", "b", "c"], event_count, p=[0.8, 0.15, 0.05]),
        "hours_before": hours,
        "value": np.where(rng.random(event_count) < 0.2, np.nan, rng.normal(100, 9, event_count).round()),
        "is_current": hours <= 14,
    }
    return pd.DataFrame(events).sort_values("hours_before", ascending=False, kind="stable")


def fit_model(visits, events=None, **overrides):
    config = support.make_params({f"features.{key}": value for key, value in overrides.items()}).features
    visible_events = VisibleEvents.empty() if events is None else VisibleEvents.from_frame(events)
    model = FeatureModel.fit(visits, visible_events, config)
    return model, pd.DataFrame(model.transform(visits, visible_events).values, columns=model.columns["name"])


def compute_reference(events, statistic):
    """Compute `statistic` of one stay's (hours before, value) pairs, without vectorization."""
    if statistic == "count":
        return len(events)
    if statistic == "recency":
        return min((hours for hours, _ in events), default=np.nan)
    if not (pairs := [(-hours, value) for hours, value in events if not np.isnan(value)]):
        return np.nan
    times, values = zip(*pairs, strict=True)
    if statistic == "trend":
        return np.polyfit(times, values, 1)[0] if len(set(times)) > 1 else np.nan
    functions = {"minimum": min, "maximum": max, "mean": np.mean, "sum": sum}
    return (
        functions[statistic](values) if statistic in functions else values[0 if statistic == "first" else -1]
    )


@pytest.mark.parametrize("seed", range(2))
def test_event_columns_match_reference_across_batches(seed, monkeypatch):
    monkeypatch.setattr(cutoff, "MAX_BATCH_EVENTS", 200)
    visits, events = create_visits(32), create_events(seed)  # two stays have no event
    model, actual = fit_model(visits, events)
    assert set(model.columns["window"]) == {"all", "stay", "24h", "6h"}
    assert model.columns["statistic"].nunique() == 9
    for (code, window), columns in model.columns.groupby(["input", "window"]):
        max_hours = {"all": np.inf, "stay": 14, "24h": 24, "6h": 6}[window]
        rows = events[(events["code"] == code) & (events["hours_before"] <= max_hours)].to_numpy()
        stays = [[(row[2], row[3]) for row in rows if row[0] == visit_id] for visit_id in visits["visit_id"]]
        for name, statistic in zip(columns["name"], columns["statistic"], strict=True):
            expected = [compute_reference(stay, statistic) for stay in stays]
            np.testing.assert_allclose(actual[name], expected, rtol=1e-5, atol=1e-6, err_msg=name)


def test_columns_depend_only_on_training_stays():
    visits, events = create_visits(30, ward=["a", "b"]), create_events(0)
    other_visits = pd.DataFrame({"visit_id": [f"t{index}" for index in range(30)], "feature:ward": "c"})
    other_events = events.assign(visit_id="t" + events["visit_id"], code="0-unseen")
    all_visits = pd.concat([visits, other_visits.assign(split="test")], ignore_index=True)
    model, values = fit_model(all_visits, pd.concat([events, other_events]))
    expected_model, expected_values = fit_model(visits, events)
    assert_frame_equal(model.columns, expected_model.columns)
    assert_frame_equal(values.head(30), expected_values)
    assert (values.tail(30).fillna(0) == 0).all(axis=None)


def test_max_columns_keeps_numeric_predictors_and_primary_columns():
    visits, events = create_visits(30, weight=[1.0, 2.0], height=[3.0, np.nan]), create_events(0)
    primary_names = {f"{code}/{statistic}/all" for code in "abc" for statistic in ("count", "last")}
    predictor_names = {"feature:weight", "feature:height"}
    assert set(fit_model(visits, events, max_columns=8)[1]) == primary_names | predictor_names
    assert set(fit_model(visits, events, max_columns=1)[1]) == predictor_names


def test_predictors_keep_missing_values_and_accept_numeric_categories():
    visits = create_visits(40, weight=[70, np.nan], ward=["7", "icu", None, "icu"], constant=[1.0])
    model, values = fit_model(visits)
    assert list(values) == ["feature:ward/missing", "feature:ward=7", "feature:ward=icu", "feature:weight"]
    np.testing.assert_array_equal(values[:3], [[0, 1, 0, 70], [0, 0, 1, np.nan], [1, 0, 0, 70]])
    new_visits = create_visits(3, weight=["70", None, "1e300"], ward=[7.0, 8.0, np.nan])
    actual = model.transform(new_visits, VisibleEvents.empty()).values
    np.testing.assert_array_equal(actual[:2], [[0, 1, 0, 70], [0, 0, 0, np.nan]])
    assert np.isfinite(actual[2]).all()


@pytest.mark.parametrize(
    ("predictors", "message"),
    [({"height": [1.0]}, "needs the predictors weight"), ({"weight": ["secret"]}, "2 of its values")],
)
def test_transform_rejects_absent_or_mistyped_predictor(predictors, message):
    model, _ = fit_model(create_visits(4, weight=[1.0, 2.0]))
    with pytest.raises(InputError, match=message) as error:
        model.transform(create_visits(2, **predictors), VisibleEvents.empty())
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("event_count", [0, 1500])
def test_model_and_matrix_round_trip(event_count, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "_ROW_GROUP_SIZE", 7)
    visits, events = create_visits(30), create_events(0) if event_count else None
    model, values = fit_model(visits, events)
    model.save(tmp_path)
    assert_frame_equal(FeatureModel.load(tmp_path).columns, model.columns)
    matrix.write_features(
        matrix.FeatureMatrix(model.columns, values.to_numpy()), visits["visit_id"], tmp_path / "f"
    )
    features = matrix.read_features(tmp_path / "f")
    assert features.names == list(values)
    np.testing.assert_array_equal(features.values, values)


def test_scaler_bounds_outliers_and_distinguishes_missing_from_median():
    weights = np.r_[np.arange(99.0), 1e30, [np.nan] * 20]
    model, values = fit_model(create_visits(120, weight=weights, height=weights))
    scaler = fit_scaler(values.to_numpy(), model.columns)
    outputs = scaler.transform(values.to_numpy())
    assert np.abs(outputs).max() < 4 * outputs[:99, 0].std()
    assert len(scaler.indicator_columns) == 1  # the two predictors are missing together
    assert not outputs[49].any()
    assert outputs[-1].any()
