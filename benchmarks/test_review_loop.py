"""What labelling 0, 20 and 100 documents gains, with MACCROBAT's labels standing in for the reviewer.

INTELLICARE_BASE_MODEL names a tuned model directory whose training and calibration excluded MACCROBAT.
"""

import os
import random
from pathlib import Path

import pytest
import support
from tabulate import tabulate

from intellicare.records import config_file
from intellicare.records.evaluation.retuning import format_rate, measure_model, split_documents
from intellicare.records.settings import load_settings
from intellicare.records.training import corpora

LABELLED_COUNTS = (0, 20, 100)
COLUMNS = ("accepted_share", "accepted_precision", "precision", "recall")


@pytest.mark.skipif("INTELLICARE_BASE_MODEL" not in os.environ, reason="INTELLICARE_BASE_MODEL is not set")
def test_labelled_documents_improve_recall(tmp_path):
    from intellicare.records.training.retune import retune_model

    base_directory = Path(os.environ["INTELLICARE_BASE_MODEL"]).resolve()
    settings = load_settings(config_file.DEFAULTS, tmp_path)
    corpus_config = settings.corpora.model_copy(update={"path": support.require_open_data("records")})
    candidates, test_documents = (
        corpora.load_corpora(corpus_config, split, ["maccrobat"])["maccrobat"].documents
        for split in ("train", "test")
    )
    random.Random(0).shuffle(candidates)
    assert len(candidates) >= max(LABELLED_COUNTS)
    results = {}
    for count in LABELLED_COUNTS:
        model_directory = tmp_path / str(count) if count else base_directory
        if count:  # as `review retune` does, which leaves the documents of its test patients unused
            splits = split_documents([(document.id, document) for document in candidates[:count]])
            retune_model(base_directory, model_directory, splits["train"], splits["valid"], settings)
        results[count] = measure_model(test_documents, model_directory, settings, tmp_path)
    rows = [[count, *(format_rate(result[name]) for name in COLUMNS)] for count, result in results.items()]
    print(
        f"\nScored on {len(test_documents)} other documents\n"
        + tabulate(rows, ["labelled", *COLUMNS], "github")
    )
    assert results[100]["recall"] > results[0]["recall"]
