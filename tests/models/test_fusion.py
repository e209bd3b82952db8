import math

import numpy as np
import pytest
import support
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from intellicare.errors import InputError
from intellicare.models.fusion import EncoderOutputs, TrainedHead, train_head
from intellicare.models.heads.donors import select_donors
from intellicare.models.heads.inputs import FusionHeadSpec
from intellicare.models.heads.refinement import Refinement
from intellicare.models.targets import Targets
from intellicare.prompts.embeddings import AnalysisEmbeddings
from intellicare.variants import CONTROLS, VARIANTS

VISITS = support.make_clustered_visits(1500)
IS_TEST = (VISITS["split"] == "test").to_numpy(copy=True)
LABELS = torch.tensor(VISITS["mortality"].to_numpy())
FAST_OVERRIDES = {"fusion.epochs": 2, "fusion.width": 16, "fusion.learning_rate": 0.003}


def sample_noise(*shape, seed=0):
    return torch.randn(len(VISITS), *shape, generator=torch.Generator().manual_seed(seed))


def create_embeddings(signal_indices=(0, 1, 2), has_prompt_signal=False):
    """Create embeddings with a large mean and a small variance, like real sentence embeddings."""
    vectors = 0.2 + 0.002 * sample_noise(4, 24, seed=1)
    for index in (*signal_indices, *([3] if has_prompt_signal else [])):
        vectors[:, index, :8] += 0.003 * LABELS[:, None]
    return AnalysisEmbeddings(vectors[:, 3], vectors[:, :3], 2 + sample_noise(3, seed=2).abs())


ENCODER_OUTPUTS = EncoderOutputs(
    "concare", sample_noise(12), torch.zeros(len(VISITS), 2)
)  # an uninformative encoder


def train_variant(variant, embeddings, overrides=FAST_OVERRIDES, visits=VISITS):
    fusion, targets = support.make_params(overrides).fusion, Targets.from_visits(visits, "mortality")
    return train_head(
        variant, visits, targets, ENCODER_OUTPUTS, embeddings, fusion, 0, torch.device(support.DEVICE)
    )


def compute_test_auroc(*arguments):
    return roc_auc_score(LABELS[IS_TEST], train_variant(*arguments)[1][IS_TEST, 1])


@pytest.mark.slow
def test_analysis_signal_improves_intellicare_but_not_controls_at_defaults():
    assert compute_test_auroc("intellicare", create_embeddings(), {}) > 0.9
    for control in CONTROLS:
        assert compute_test_auroc(control, create_embeddings(), {}) < 0.6


@pytest.mark.parametrize("variant", ["no_perplexity", "no_rectification", "no_cohort", "k1"])
def test_ablations_use_analyses(variant):
    assert compute_test_auroc(variant, create_embeddings()) > 0.9


@pytest.mark.parametrize("variant", ["prompt", "cohort_only"])
def test_prompt_variants_need_no_analyses(variant):
    prompt, analyses, perplexity = create_embeddings(has_prompt_signal=True)
    assert compute_test_auroc(variant, AnalysisEmbeddings(prompt, analyses[:, :0], perplexity[:, :0])) > 0.9


def test_variant_uses_only_first_k_analyses():
    last_only = create_embeddings(signal_indices=[2])
    assert compute_test_auroc("k2", last_only) < 0.6 < 0.8 < compute_test_auroc("k3", last_only)
    np.testing.assert_array_equal(
        train_variant("intellicare", last_only, FAST_OVERRIDES | {"fusion.analyses": 2})[1],
        train_variant("k2", last_only)[1],
    )


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "shuffled"])
def test_saved_head_round_trips_and_is_batch_invariant(variant, tmp_path):
    embeddings = create_embeddings()
    head, probabilities, _ = train_variant(variant, embeddings)
    head.save(tmp_path)
    loaded = TrainedHead.load(tmp_path)
    # `predict` scores on the CPU, which rounds differently from a GPU.
    np.testing.assert_allclose(
        loaded.predict(ENCODER_OUTPUTS.h, ENCODER_OUTPUTS.logits, embeddings), probabilities, atol=1e-5
    )
    loaded.to(support.DEVICE)
    np.testing.assert_array_equal(
        loaded.predict(ENCODER_OUTPUTS.h, ENCODER_OUTPUTS.logits, embeddings), probabilities
    )
    single_embeddings = AnalysisEmbeddings(*(tensor[7:8] for tensor in embeddings))
    unbatched = loaded.predict(ENCODER_OUTPUTS.h[7:8], ENCODER_OUTPUTS.logits[7:8], single_embeddings)
    np.testing.assert_allclose(unbatched, probabilities[7:8], rtol=0, atol=1e-6)
    empty_embeddings = AnalysisEmbeddings(*(tensor[:0] for tensor in embeddings))
    assert loaded.predict(ENCODER_OUTPUTS.h[:0], ENCODER_OUTPUTS.logits[:0], empty_embeddings).shape == (0, 2)


@pytest.mark.parametrize("variant", ["intellicare", "hybrid", "no_text"])
def test_paper_head_trains_every_epoch_and_round_trips(variant, tmp_path):
    embeddings = create_embeddings()
    head, probabilities, curves = train_variant(variant, embeddings, FAST_OVERRIDES | {"fusion.tune": False})
    assert list(curves["epoch"]) == [1, 2]
    assert (roc_auc_score(LABELS[IS_TEST], probabilities[IS_TEST, 1]) > 0.9) == (variant != "no_text")
    head.save(tmp_path)
    np.testing.assert_allclose(
        TrainedHead.load(tmp_path).predict(*ENCODER_OUTPUTS[1:], embeddings), probabilities, atol=1e-5
    )


def test_head_learns_although_the_encoder_memorized_the_training_labels():
    is_training = torch.tensor((VISITS["split"] == "train").to_numpy())
    logits = 12.0 * torch.nn.functional.one_hot(LABELS.long()) * is_training[:, None]
    embeddings, targets = create_embeddings(has_prompt_signal=True), Targets.from_visits(VISITS, "mortality")
    outputs, fusion = ENCODER_OUTPUTS._replace(logits=logits), support.make_params().fusion
    probabilities = train_head(
        "prompt", VISITS, targets, outputs, embeddings, fusion, 0, torch.device(support.DEVICE)
    )[1]
    assert np.abs(probabilities[IS_TEST, 1] - LABELS[IS_TEST].numpy()).mean() < 0.1


def test_scoring_rounds_embeddings_as_training_did():
    embeddings = create_embeddings()
    head, probabilities, _ = train_variant("k1", embeddings._replace(analyses=embeddings.analyses.half()))
    np.testing.assert_array_equal(head.predict(*ENCODER_OUTPUTS[1:], embeddings), probabilities)


def test_untrained_head_returns_encoder_probabilities():
    logits = sample_noise(2)
    head = TrainedHead(FusionHeadSpec("intellicare", 3, 12, 24, 16, 2))
    np.testing.assert_allclose(
        head.predict(ENCODER_OUTPUTS.h, logits, create_embeddings()), logits.double().softmax(1)
    )


def test_head_is_independent_of_test_split():
    embeddings = create_embeddings()
    shifted = embeddings._replace(analyses=embeddings.analyses + torch.tensor(IS_TEST)[:, None, None])
    flipped = VISITS.assign(mortality=np.where(IS_TEST, 1 - LABELS, LABELS))
    before, after = (
        train_variant("intellicare", embeddings)[1],
        train_variant("intellicare", shifted, FAST_OVERRIDES, flipped)[1],
    )
    np.testing.assert_array_equal(before[~IS_TEST], after[~IS_TEST])


def test_weights_are_sigmoids_and_bounded_inverse_log_perplexities():
    embeddings = create_embeddings()
    embeddings.perplexity[0] = torch.tensor([1, math.e**2, math.inf])
    head, probabilities, _ = train_variant("intellicare", embeddings)
    alpha, beta = head.compute_analysis_weights(ENCODER_OUTPUTS.h, embeddings)
    assert np.isfinite(probabilities).all()
    assert beta[0].tolist() == pytest.approx([10, 0.5, 0])
    assert alpha.shape == (len(VISITS), 3)
    assert 0 < alpha.min() < alpha.max() < 1
    assert (alpha.sum(1) - 1).abs().max() > 0.2


def test_refinement_matches_reference_equations():
    layer = Refinement(12, 24, 16, rectify=True, by_perplexity=True)
    h, analyses, perplexity = sample_noise(12)[:1], sample_noise(3, 24)[:1], torch.tensor([[2.0, 5.0, 9.0]])
    rectified = weighted = 0
    for z, p in zip(layer.project(analyses[0]), perplexity[0], strict=True):
        rectified = rectified + torch.sigmoid(layer.query(h[0]) @ layer.key(z) / 4) * layer.value(z)
        weighted = weighted + z / p.log()
    expected = layer.merge(torch.cat([layer.rectified_norm(rectified), layer.weighted_norm(weighted)]))
    torch.testing.assert_close(layer(h, analyses, perplexity)[0][0], expected)


def test_predict_rejects_incompatible_embeddings():
    embeddings = create_embeddings()
    head = train_variant("intellicare", embeddings)[0]
    with pytest.raises(InputError, match=r"llm\.samples"):
        head.predict(
            ENCODER_OUTPUTS.h,
            ENCODER_OUTPUTS.logits,
            embeddings._replace(analyses=embeddings.analyses[:, :2]),
        )
    with pytest.raises(InputError, match=r"embed\.model"):
        head.predict(ENCODER_OUTPUTS.h, ENCODER_OUTPUTS.logits, None)
    with pytest.raises(InputError, match="cannot score new stays"):
        train_variant("shuffled", embeddings)[0].predict(
            ENCODER_OUTPUTS.h, ENCODER_OUTPUTS.logits, embeddings
        )


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 79), unique=True))
def test_donor_is_other_training_patient_and_independent_of_evaluation_stays(extra_rows):
    visits = VISITS.iloc[list(dict.fromkeys([*extra_rows, 0, 2, 8]))]
    donors = visits.iloc[select_donors(visits).numpy()]
    assert (donors["split"] == "train").all()
    assert (donors["patient_id"].to_numpy() != visits["patient_id"].to_numpy()).all()
    subset = visits[(visits["split"] == "train") | (visits["visit_id"] == "v8")][::-1]
    donor_by_visit = dict(zip(visits["visit_id"], donors["visit_id"], strict=True))
    assert list(subset["visit_id"].iloc[select_donors(subset).numpy()]) == [
        donor_by_visit[visit_id] for visit_id in subset["visit_id"]
    ]


def test_donors_are_diverse_and_require_two_training_patients():
    assert len(select_donors(VISITS).unique()) > 650  # 730 of the 900 are expected
    with pytest.raises(InputError, match="two training patients"):
        select_donors(VISITS[:2])
