"""The series and predictor channels of the encoders."""

import numpy as np
import pandas as pd
import pytest
import support
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from intellicare import tables
from intellicare.errors import InputError
from intellicare.features import cutoff
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.normal_scores import NormalScores
from intellicare.features.series import BinnedSeries, SeriesBatch, SeriesSpec
from intellicare.models.encoder import TrainedEncoder
from intellicare.models.layers.measurements import build_step_inputs

CODED_VISITS = support.make_clustered_visits(400)
VISITS = CODED_VISITS.assign(**{name: [np.array([], object)] * 400 for name in tables.GROUP_COLUMNS})
IS_TEST = (VISITS["split"] == "test").to_numpy(copy=True)
CPU = torch.device("cpu")


def make_event_frame():
    """Return events in which lactate rises before a death and falls otherwise, with the same mean."""
    rng = np.random.default_rng(0)
    frame = VISITS[["visit_id", "mortality"]].merge(pd.DataFrame({"step": range(6)}), how="cross")
    frame["hours_before"] = 8 * (frame["step"] + rng.random(len(frame)))
    trend = (2 * frame["mortality"] - 1) * (2.5 - frame["step"])
    lactate = frame.assign(code="lactate", value=np.exp(trend / 3 + rng.normal(0, 0.3, len(frame))))
    sodium = frame.assign(code="sodium", value=rng.normal(140, 4, len(frame))).sample(
        frac=0.5, random_state=0
    )
    return pd.concat([lactate, sodium], ignore_index=True)[["visit_id", "code", "hours_before", "value"]]


FRAME = make_event_frame()
EVENTS = VisibleEvents.from_frame(FRAME)


def compute_test_auroc(encoder, visits, events=None):
    return roc_auc_score(visits["mortality"][IS_TEST], encoder.encode(visits, events)[1].diff()[IS_TEST])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gru", "stagenet", "concare", "grasp", "safari"])
def test_encoder_learns_a_trend_without_codes_and_round_trips(train, name, tmp_path):
    encoder, _ = train(name, VISITS, events=EVENTS, series_bins=3, width=32, epochs=5)
    assert compute_test_auroc(encoder, VISITS, EVENTS) > 0.9
    encoder.save(tmp_path)
    # An additional code shifts the code indices, which the encoder must not depend on.
    other_events = VisibleEvents.from_frame(pd.concat([FRAME, FRAME[:60].assign(code="albumin")]))
    torch.testing.assert_close(
        TrainedEncoder.load(tmp_path).encode(VISITS[7:8], other_events)[1],
        encoder.encode(VISITS, EVENTS)[1][7:8],
        atol=1e-4,
        rtol=1e-4,
    )
    assert encoder.encode(VISITS[:0], EVENTS)[1].shape == (0, 2)
    assert encoder.encode(VISITS[:2], VisibleEvents.empty())[1].isfinite().all()
    with pytest.raises(InputError, match="requires the events"):
        encoder.encode(VISITS)


def test_graphcare_reads_series_beside_its_codes(train):
    encoder, _ = train("graphcare", CODED_VISITS, events=EVENTS)
    assert compute_test_auroc(encoder, VISITS, EVENTS) > 0.9


def test_training_ignores_test_stays_and_future_events(train):
    is_test_event = FRAME["visit_id"].isin(VISITS["visit_id"][IS_TEST])
    changed_frame = pd.concat(
        [
            FRAME.assign(value=FRAME["value"].mask(is_test_event, 1e6)),
            FRAME[is_test_event].assign(code="albumin"),
            FRAME.assign(hours_before=-1.0, value=-5.0),
        ]
    )
    changed_visits = VISITS.assign(age=VISITS["age"].mask(IS_TEST, 1.0))
    expected, actual = (
        train("gru", visits, events=events, epochs=1)[0].encode(VISITS, EVENTS)[1]
        for visits, events in ((VISITS, EVENTS), (changed_visits, VisibleEvents.from_frame(changed_frame)))
    )
    assert torch.equal(actual, expected)


def test_disabled_or_constant_channels_leave_the_code_model_unchanged(train):
    expected = train("stagenet", CODED_VISITS, epochs=1)[0].encode(CODED_VISITS)[0]
    constant = CODED_VISITS.assign(**{"feature:prior_stays": 0.0, "feature:last_stay_days": np.nan})
    varying = CODED_VISITS.assign(**{"feature:score": np.arange(400.0)})
    for visits, options in (
        (constant, {"events": VisibleEvents.empty()}),
        (varying, {"events": EVENTS, "predictors": False, "series_codes": 0}),
    ):
        assert torch.equal(train("stagenet", visits, epochs=1, **options)[0].encode(visits)[0], expected)


@pytest.mark.parametrize("values", [(1.0, 900.0), (3.0, np.nan), ("7", "12"), ("ward", None)])
def test_encoder_learns_from_a_predictor_or_its_missingness(train, values, tmp_path):
    visits = VISITS.assign(**{"feature:marker": [values[label] for label in VISITS["mortality"]]})
    train("gru", visits, epochs=4)[0].save(tmp_path)
    encoder = TrainedEncoder.load(tmp_path)
    assert compute_test_auroc(encoder, visits) > 0.95
    with pytest.raises(InputError, match="lacks: marker"):
        encoder.encode(VISITS)
    if values == ("7", "12"):
        numeric_visits = visits.astype({"feature:marker": float})
        assert torch.equal(encoder.encode(numeric_visits)[1], encoder.encode(visits)[1])
    if values == (1.0, 900.0):
        with pytest.raises(InputError, match="marker was numeric"):
            encoder.encode(visits.assign(**{"feature:marker": "high"}))


def test_training_without_any_input_is_refused(train):
    with pytest.raises(InputError, match="no code, predictor or frequent measurement"):
        train("gru", VISITS, events=VisibleEvents.from_frame(FRAME[:6]))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("abc"), st.sampled_from("xyz"), st.integers(-2, 9), st.none() | st.integers(-3, 3)
        ),
        min_size=1,
    )
)
def test_bins_match_a_loop_over_the_events(rows):
    frame = pd.DataFrame(rows, columns=["visit_id", "code", "hours_before", "value"]).astype({"value": float})
    spec = SeriesSpec(dict.fromkeys("yx", NormalScores([-3, 3], [-3, 3])), [2.0, 5.0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutoff, "MAX_BATCH_EVENTS", 3)
        series = BinnedSeries(pd.Series(list("cba")), VisibleEvents.from_frame(frame), spec)
    values, mask = series.get_batch(torch.tensor([2, 1, 0]), CPU)
    for row, step, channel in np.ndindex(3, 3, 2):
        hours = (range(6, 10), range(3, 6), range(3))[step]
        cell = [item[3] for item in rows if item[:2] == ("abc"[row], "yx"[channel]) and item[2] in hours]
        numbers = [value for value in cell if value is not None]
        assert mask[row, step, channel] == bool(cell)
        assert float(values[row, step, channel]) == pytest.approx(np.mean(numbers or [0]), abs=2e-3)


def test_step_inputs_carry_the_latest_value_and_its_recency():
    values = torch.tensor([0.0, 2.0, 0.0, 0.0, -1.0]).view(1, 5, 1)
    torch.testing.assert_close(
        build_step_inputs(SeriesBatch(values, values != 0))[0].T,
        torch.tensor([[0, 2, 2, 2, -1], [0, 1, 0, 0, 1], [0, 1, 1 / 2, 1 / 3, 1]]),
    )


def test_normal_scores_standardize_skewed_values_and_bound_outliers():
    values = np.random.default_rng(0).lognormal(size=5000)
    normalizer = NormalScores.fit(np.append(values, np.nan))
    scores = normalizer.transform(values)
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=0.03)
    np.testing.assert_allclose(normalizer.transform(np.array([1e30, -np.inf, np.nan])), [3, -3, np.nan])
