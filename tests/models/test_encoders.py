import numpy as np
import pandas as pd
import pytest
import support
import torch
from sklearn.metrics import roc_auc_score

from intellicare import tables
from intellicare.errors import InputError
from intellicare.models.encoder import TrainedEncoder
from intellicare.registry.encoders import ENCODERS

VISITS = support.make_clustered_visits()
# Timelines of one to four stays, so that batches mix lengths. Patients stay within their split.
TIMELINE_VISITS = VISITS.assign(
    patient_id=[
        f"{split}{row // 20}" if row % 7 else f"alone{row}" for row, split in enumerate(VISITS["split"])
    ],
    day=np.arange(len(VISITS), dtype=float),
)


def predict_probabilities(encoder, visits):
    return encoder.encode(visits)[1].softmax(1).numpy()


def compute_test_auroc(encoder, visits, task="mortality"):
    is_test = (visits["split"] == "test").to_numpy()
    return roc_auc_score(visits[task][is_test], predict_probabilities(encoder, visits)[is_test, 1])


def map_groups(visits, column, transform):
    return visits.assign(**{column: [np.array(transform(groups), object) for groups in visits[column]]})


@pytest.fixture(scope="module", params=ENCODERS)
def trained_encoder(request, train):
    return train(request.param, VISITS)[0]


@pytest.fixture(scope="module", params=ENCODERS)
def history_encoder(request, train):
    return train(request.param, TIMELINE_VISITS, history=2, epochs=2)[0]


@pytest.mark.slow
def test_encoder_learns_planted_signal(trained_encoder):
    assert compute_test_auroc(trained_encoder, VISITS) > 0.85


@pytest.mark.slow
def test_predictions_are_batch_invariant(trained_encoder):
    batched = predict_probabilities(trained_encoder, VISITS)
    unbatched = np.concatenate(
        [predict_probabilities(trained_encoder, VISITS.iloc[[row]]) for row in range(6)]
    )
    np.testing.assert_allclose(unbatched, batched[:6], rtol=0, atol=1e-6)
    np.testing.assert_allclose(
        predict_probabilities(trained_encoder, VISITS[::-1])[::-1], batched, rtol=0, atol=1e-6
    )


@pytest.mark.slow
def test_encode_ignores_unknown_groups(trained_encoder):
    visits = VISITS[:10]
    extended = map_groups(visits, "condition_groups", lambda groups: ["NAME:never seen", *groups])
    np.testing.assert_array_equal(
        predict_probabilities(trained_encoder, extended), predict_probabilities(trained_encoder, visits)
    )
    for column in tables.GROUP_COLUMNS:
        visits = map_groups(visits, column, lambda groups: ["NAME:never seen"])
    assert np.isfinite(predict_probabilities(trained_encoder, visits)).all()
    assert predict_probabilities(trained_encoder, visits[:0]).shape == (0, 2)


@pytest.mark.slow
def test_saved_encoder_round_trips_and_contains_no_ids(history_encoder, tmp_path):
    history_encoder.save(tmp_path)
    loaded, expected = TrainedEncoder.load(tmp_path), history_encoder.encode(TIMELINE_VISITS)
    # `predict` scores on the CPU, which rounds differently from a GPU.
    torch.testing.assert_close(loaded.encode(TIMELINE_VISITS), expected, rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(loaded.to(support.DEVICE).encode(TIMELINE_VISITS), expected, rtol=0, atol=0)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors"}
    assert not any("alone7" in file.read_text() for file in tmp_path.glob("*.json"))


@pytest.mark.slow
def test_history_contains_only_earlier_stays_of_same_patient(history_encoder):
    batched = predict_probabilities(history_encoder, TIMELINE_VISITS)
    rows = np.flatnonzero(TIMELINE_VISITS["patient_id"] == "train1")
    assert len(rows) > 4
    for index in range(5):  # only the stay and two predecessors: no padding, later stay or other patient
        window = TIMELINE_VISITS.iloc[rows[max(index - 2, 0) : index + 1]]
        np.testing.assert_allclose(
            predict_probabilities(history_encoder, window)[-1], batched[rows[index]], rtol=0, atol=1e-6
        )
    h = history_encoder.encode(TIMELINE_VISITS)[0][rows[3]]
    assert not torch.allclose(history_encoder.encode(TIMELINE_VISITS.iloc[[rows[3]]])[0][0], h, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["stagenet", "concare", "graphcare"])
def test_signal_in_previous_stay_requires_history(train, name):
    visits = support.make_clustered_visits(1200)
    has_signal = pd.Series(["NAME:conditions group 0" in groups for groups in visits["condition_groups"]])
    visits["mortality"] = has_signal.shift().astype(float).where(visits["day"] > 0)
    is_labelled = visits["mortality"].notna() & (visits["split"] == "test")
    for history, min_auroc, max_auroc in ((0, 0.3, 0.7), (1, 0.8, 1)):
        scores = predict_probabilities(train(name, visits, history=history)[0], visits)[is_labelled, 1]
        assert min_auroc < roc_auc_score(visits["mortality"][is_labelled], scores) <= max_auroc


def test_vocabulary_uses_only_labelled_training_stays(train):
    visits = map_groups(VISITS, "medication_groups", lambda groups: [])
    is_unused = visits["readmission"].isna() | (visits["split"] != "train")
    visits["procedure_groups"] = [
        np.array([*groups, "NAME:unused"] if is_marked else groups, object)
        for groups, is_marked in zip(visits["procedure_groups"], is_unused, strict=True)
    ]
    encoder, _ = train("concare", visits, "readmission", epochs=1)
    assert list(encoder.vocabulary) == ["conditions", "procedures"]
    assert "NAME:unused" not in encoder.vocabulary["procedures"]
    assert encoder.encode(visits)[0].shape == (len(visits), 2 * 16)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["concare", "grasp", "safari", "graphcare"])
def test_training_depends_on_seed_and_not_on_test_split(train, name):
    is_test = VISITS["split"] == "test"
    changed = VISITS.assign(mortality=VISITS["mortality"].where(~is_test, 1 - VISITS["mortality"]))
    changed["condition_groups"] = VISITS["condition_groups"].where(
        ~is_test, VISITS["condition_groups"].shift(2)
    )
    reference, same_seed, other_seed = (
        predict_probabilities(train(name, visits, seed=seed, epochs=1)[0], VISITS)
        for visits, seed in ((VISITS, 0), (changed, 0), (VISITS, 1))
    )
    np.testing.assert_array_equal(reference, same_seed)
    assert not np.allclose(reference, other_seed)


@pytest.mark.parametrize("name", ENCODERS)
def test_training_supports_two_stays_without_validation(train, name):
    visits = VISITS[:3].assign(los=[0, 9, 3], split=["train", "train", "test"], day=np.nan)
    encoder, curves = train(name, visits, "los", epochs=2, batch_size=1, history=1)
    assert np.isfinite(predict_probabilities(encoder, visits)).all()
    assert encoder.temperature == 1
    assert curves["valid_loss"].isna().all()


def test_load_rejects_corrupt_file_and_unknown_format(train, tmp_path):
    train("rnn", VISITS, epochs=1)[0].save(tmp_path)
    metadata_path = tmp_path / "encoder.json"
    metadata_path.write_text(metadata_path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="not of format 1"):
        TrainedEncoder.load(tmp_path)
    (tmp_path / "encoder.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="cannot read the encoder"):
        TrainedEncoder.load(tmp_path)
