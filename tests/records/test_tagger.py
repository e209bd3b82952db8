"""The tagger from training to published tables, with a tiny real network."""

import datetime
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import record_support
import record_tagger
import support
from record_tagger import NOTE, STAY

from intellicare.errors import InputError
from intellicare.records import output_directory, pipeline
from intellicare.records.confidence import classifier
from intellicare.records.extraction import labels, tagged_rows
from intellicare.records.extraction.labels import AnnotatedDocument, Mention
from intellicare.records.extraction.tagger import loading, outputs, tokens
from intellicare.records.extraction.tagger.network import load_network
from intellicare.records.inference.model_metadata import hash_metadata
from intellicare.records.training.retune import retune_model
from intellicare.records.training.tagger import augmentation, targets


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    root = tmp_path_factory.mktemp("tagger")
    defaults = record_support.create_settings(
        root, {"compute.device": support.DEVICE, "corpora.generated_notes": 4}
    )
    return defaults.replace_model(record_tagger.train_tiny_tagger(defaults, root))


def structure_note(root, settings, text=NOTE):
    (root / "in/p1").mkdir(parents=True, exist_ok=True)
    (root / "in/p1/note.txt").write_text(text)
    pipeline.structure(root / "in", root / "out", settings)
    return {row["text"]: row for row in output_directory.read_rows(root / "out/mentions.parquet")}


def test_structure_extracts_whole_rows_without_a_language_model(tmp_path, settings):
    rows = structure_note(tmp_path, settings, f"{NOTE}\f{STAY}")
    assert {term: (row["assertion"], row["negated"], row["subject"]) for term, row in rows.items()} == {
        **dict.fromkeys(
            ("dry cough", "gout", "metformin", "Glucose", "Anemia"), ("affirmed", False, "patient")
        ),
        "fever": ("negated", True, "patient"),
        "asthma": ("affirmed", False, "family"),
        "pneumonia": ("possible", False, "patient"),
        "rash": ("hypothetical", True, "patient"),
    }
    assert tagged_rows.POSSIBLE in rows["pneumonia"]["reasons"]
    assert [rows["metformin"][name] for name in ("dose", "route", "frequency")] == [
        "500mg",
        None,
        "twice daily",
    ]
    assert (rows["Glucose"]["value"], rows["Glucose"]["unit"]) == ("180", "mg/dL")
    assert (rows["gout"]["code"], rows["gout"]["code_similarity"]) == ("M10.9", 1)
    assert rows["dry cough"]["code"] == "R05.9" and rows["dry cough"]["code_similarity"] < 1
    documents = output_directory.read_rows(tmp_path / "out/documents.parquet")
    assert [(row["type"], row["date"]) for row in documents] == [
        ("progress note", datetime.date(2021, 6, 20)),
        ("discharge summary", datetime.date(2022, 2, 7)),
    ]


def test_int8_graph_agrees_with_the_trained_network(settings):
    tagger = loading.load_tagger(settings.llm.model, settings.compute)
    directory = settings.llm.model + "/tagger"
    tokenizer = loading.load_tokenizer(Path(directory))
    text = tokenizer.tokenize_text(NOTE)
    batch = tokenizer.build_batch([(text, 0, 30), (text, 5, 12), (text, 0, 40)])
    (quantized,) = tagger._run_batches([batch])
    expected = load_network(Path(directory)).predict_batch(batch)
    assert np.abs(quantized - expected)[batch["mask"] == 1].mean() < 0.03 * np.abs(expected).mean()


@pytest.mark.parametrize("text", ["", " \n\f", "\0\u200b", "-" * 5000, "a" * 5000, "İ ß 😀 (İß) " * 200])
def test_text_without_clinical_words_gives_valid_spans(settings, text):
    (tagged_text,) = loading.load_tagger(settings.llm.model, settings.compute).tag_texts([text])
    assert all(0 <= start < end <= len(text) for _, start, end, *_ in tagged_text.find_mentions(["labs"]))


def test_window_cores_partition_the_tokens():
    for token_count in range(1500):
        windows = list(tokens.iterate_windows(token_count))
        covered = [index for window in windows for index in range(window.core_start, window.core_end)]
        assert covered == list(range(token_count))
        for start, end, core_start, core_end in windows:
            assert (
                0 <= start <= core_start < core_end <= end <= min(token_count, start + tokens.WINDOW_TOKENS)
            )


def test_kinds_that_a_corpus_does_not_label_are_masked():
    document = AnnotatedDocument(
        "1", "gout and metformin " * 200, ("conditions",), [Mention("conditions", 0, 4)]
    )
    tokenizer = tokens.WordTokenizer(record_tagger.create_tokenizer())
    windows = list(targets.build_document_windows(tokenizer, document, document.text, random.Random(0)))
    assert [index for window in windows for index in range(window.start, window.end)] == list(range(600))
    assert windows[0].tags[:2, 0].tolist() == [outputs.BEGIN, outputs.OUTSIDE]
    assert (windows[0].tags[:, 1:] == targets.IGNORED).all()


def test_request_labels_from_reviews_become_annotated_passages():
    document = record_tagger.label_text("No fever. Start metformin 500mg twice daily.", "passage-0")
    assert labels.build_annotated_passages(labels.build_span_examples(document)) == [document]


def test_augmentation_keeps_labels_aligned():
    rng, document = random.Random(0), record_tagger.label_text(NOTE)
    variants = [augmentation.replace_terms(document, {"labs": ["free T4"]}, rng) for _ in range(30)]
    assert {variant.text[slice(*variant.mentions[-1][1:3])] for variant in variants} == {"Glucose", "Free T4"}
    noisy_texts = [augmentation.add_noise(NOTE + " ß", 0.5, rng) for _ in range(30)]
    assert {len(text) for text in noisy_texts} == {len(NOTE) + 2} and len(set(noisy_texts)) > 10


@pytest.mark.parametrize("name", ["model.int8.onnx", "synonyms.json", "tagger.json"])
def test_truncated_file_is_reported(tmp_path, settings, name):
    file = shutil.copytree(settings.llm.model, tmp_path / "model") / "tagger" / name
    file.write_bytes(file.read_bytes()[:-2])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        loading.load_tagger(tmp_path / "model", settings.compute)


@pytest.mark.slow
def test_retuning_calibrates_on_the_held_out_documents(tmp_path, settings):
    base_directory = Path(settings.llm.model)
    documents = [record_tagger.label_text(NOTE, str(index)) for index in range(104)]
    with pytest.raises(InputError, match="needs 5 held-out documents"):
        retune_model(base_directory, tmp_path / "model", documents, documents[:2], settings)
    assert {row["status"] for row in structure_note(tmp_path, settings).values()} == {"needs review"}

    retune_model(base_directory, tmp_path / "model", documents[:4], documents[4:], settings)
    assert hash_metadata(tmp_path / "model") != hash_metadata(base_directory)
    assert list(classifier.read_uncertainty_model(tmp_path / "model").classifiers["mentions"].sources) == [
        "own"
    ]
    rows = structure_note(tmp_path, settings.replace_model(tmp_path / "model"))
    assert rows["gout"]["status"] == "accepted"
    # No label supports an inexact ICD-10-CM code, and a possibility is never accepted.
    assert rows["dry cough"]["status"] == rows["pneumonia"]["status"] == "needs review"
