import collections
import random
import shutil
import subprocess
import sys

import pytest
import record_support
import safetensors.torch
import support
import tiny
import torch
import yaml
from accelerate.state import AcceleratorState

from intellicare.llm.tokens import PromptTokenizer
from intellicare.records.extraction import mentions
from intellicare.records.extraction.labels import AnnotatedDocument, Example, Mention, Split
from intellicare.records.inference import model_metadata
from intellicare.records.inference.model import Model
from intellicare.records.tasks import TaskRequest
from intellicare.records.training.tuning import batches, dataset, mix, train

DRUG_OFFSET_BY_TEXT = {"Gout is treated with colchicine.": 21, "Asthma, so we gave him some albuterol.": 28}
DOCUMENTS = [
    AnnotatedDocument(
        "",
        text,
        ("conditions", "medications"),
        [
            Mention("conditions", 0, len(text.split()[0].strip(","))),
            Mention("medications", drug_offset, len(text) - 1),
        ],
    )
    for text, drug_offset in DRUG_OFFSET_BY_TEXT.items()
]


@pytest.fixture
def tune(tmp_path):
    """Return a function that tunes a model and returns its weights.

    The function keeps the `settings` and `training_groups` of its last call as attributes.
    """
    # Accelerate keeps the device of its first use for the whole process, and one test requires the CPU.
    AcceleratorState._reset_state(reset_partial_state=True)
    model = tiny.save_language_model(tmp_path / "base", [*DRUG_OFFSET_BY_TEXT, "Conditions? Drugs?"])
    base_settings = {"llm.model": str(model), "llm.dtype": "float32", "compute.device": support.DEVICE}
    base_settings |= {"tuning.frozen": 0}
    base_settings |= {
        "tuning.mix": {"own": {"all": 60}},
        "tuning.batch_tokens": 40,
        "tuning.learning_rate": 0.01,
    }

    def run_tuning(name, changes=None):
        run_tuning.settings = record_support.create_settings(tmp_path, base_settings | (changes or {}))
        run_tuning.training_groups = mix.build_training_groups(
            {"own": Split(DOCUMENTS, [])}, run_tuning.settings.tuning
        )
        train.tune_model(
            run_tuning.training_groups,
            run_tuning.settings.tuning,
            run_tuning.settings.llm,
            run_tuning.settings.compute,
            tmp_path / name,
        )
        return load_weights(tmp_path / name)

    return run_tuning


def load_weights(directory):
    return safetensors.torch.load_file(directory / "model.safetensors")


@pytest.mark.parametrize("changes", [{}, {"tuning.lora_rank": 16}, {"tuning.compact": False}])
@pytest.mark.slow
def test_tuned_model_predicts_its_training_mentions(tune, tmp_path, changes):
    tune("tuned", changes)
    model = Model(
        tune.settings.llm.model_copy(update={"model": str(tmp_path / "tuned")}), tune.settings.compute
    )
    predictions = mentions.predict_mentions(model, list(DRUG_OFFSET_BY_TEXT), ("conditions", "medications"))
    assert [[mention[:3] for mention in predicted] for predicted in predictions] == [
        [mention[:3] for mention in document.mentions] for document in DOCUMENTS
    ]


def test_packed_loss_equals_sum_of_per_sequence_losses(tune):
    tune("tuned", {"tuning.steps": 1})
    groups = batches.tokenize_groups(tuple(tune.training_groups[:3]), PromptTokenizer(tune.settings.llm))
    settings = tune.settings
    model, expected = train._load_model(settings.tuning, settings.llm, settings.compute), 0
    packed_loss = train.compute_loss(model, batches.collate_groups(groups, model.device, model.dtype), 0.1)
    model.set_attn_implementation("eager")
    for tokens, prompt_length in (sequence for group in groups for sequence in group):
        logits = model(torch.tensor([tokens], device=model.device)).logits[0, prompt_length - 1 : -1]
        targets = torch.tensor(tokens[prompt_length:], device=model.device)
        expected += torch.nn.functional.cross_entropy(logits, targets, reduction="sum", label_smoothing=0.1)
    assert packed_loss.item() == pytest.approx(expected.item(), rel=1e-4)


def test_learning_rate_has_linear_warmup_and_decay():
    assert [train.compute_learning_rate_multiplier(step, 5, 0.4) for step in range(5)] == [
        0.5,
        1,
        0.75,
        0.5,
        0.25,
    ]


def test_resumed_run_matches_uninterrupted_run_and_keeps_frozen_layers(tune, tmp_path, monkeypatch):
    changes = {"tuning.steps": 8, "tuning.frozen": 0.5}
    uninterrupted_weights, calls, compute_loss = tune("uninterrupted", changes), [], train.compute_loss

    def interrupt_fifth_call(*arguments):
        calls.append(1)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return compute_loss(*arguments)

    monkeypatch.setattr(train, "compute_loss", interrupt_fifth_call)
    monkeypatch.setattr(train, "CHECKPOINT_INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        tune("resumed", changes)
    torch.testing.assert_close(tune("resumed", changes), uninterrupted_weights)
    assert len(calls) == 9 and not list(tmp_path.glob(".store/tuning-*"))
    changed_layers = {
        name.split(".")[2]
        for name, weight in load_weights(tmp_path / "base").items()
        if not weight.equal(uninterrupted_weights[name])
    }
    assert changed_layers == {"1"}


@pytest.mark.slow
def test_two_processes_match_single_process_losses(tune, tmp_path):
    tune("single_process", {"tuning.steps": 6, "compute.device": "cpu"})
    pipeline = tmp_path / "pipelines" / "records"
    dataset.write_groups(tune.training_groups, pipeline / "artifacts" / "lessons.jsonl")
    values = tune.settings.model_dump(mode="json")
    values["tuning"]["processes"] = 2
    (pipeline / "params.yaml").write_text(yaml.safe_dump(values))
    for stages in ("stages", "pipelines/records/stages"):
        shutil.copytree(support.ROOT / stages, tmp_path / stages)
    subprocess.run([sys.executable, "stages/tune.py"], cwd=pipeline, check=True)
    single_process_losses, two_process_losses = (
        model_metadata.read_metadata(directory)["losses"]
        for directory in (tmp_path / "single_process", pipeline / "artifacts/tuned")
    )
    assert two_process_losses == pytest.approx(single_process_losses, abs=0.01)
    assert single_process_losses[-1] < single_process_losses[0] - 0.5


def test_mix_applies_epoch_counts_and_upsamples_rare_concepts(settings):
    def make_example(task, index, concept):
        return Example(TaskRequest(task, {"text": str(index)}), [], (concept,))

    rng = random.Random(0)
    examples = [make_example("conditions", index, rng.choice(["common", str(index)])) for index in range(400)]
    examples += [make_example("labs", index, "common") for index in range(400, 1400)]
    changes = {"tuning.mix": {"own": {"all": 2, "labs": 0.25}}, "tuning.rare_factor": 2}
    sampled_groups = mix.sample_groups(
        {"own": Split([], examples), "notes": Split([], examples)}, settings(changes).tuning
    )
    counts = collections.Counter(int(group[0].question.fields["text"]) for _, group in sampled_groups)
    assert [counts[index] for index in range(400)] == [
        2 if example.concepts == ("common",) else 4 for example in examples[:400]
    ]
    assert 200 < sum(counts[index] for index in range(400, 1400)) < 300
