import numpy as np
import record_support
import record_tagger

from intellicare.records.extraction import headers
from intellicare.records.extraction.labels import Example, Split
from intellicare.records.training.tagger.run import build_training_set
from intellicare.records.training.tagger.training_set import read_training_set, write_training_set


def test_training_set_is_read_as_written_and_its_files_are_deterministic(tmp_path):
    changes = {"model": str(record_tagger.save_encoder(tmp_path / "encoder")), "epochs": {"own": 3}}
    settings = record_support.create_settings(tmp_path).extraction.model_copy(update=changes)
    example = Example(headers.build_header_request(record_tagger.STAY), {"type": "discharge summary"})
    splits = {"own": Split([record_tagger.label_text("\n".join([record_tagger.NOTE] * 8))], [example])}
    expected = build_training_set(splits, settings)
    write_training_set(expected, tmp_path / "first")
    write_training_set(build_training_set(splits, settings), tmp_path / "second")

    actual = read_training_set(tmp_path / "first")
    assert sum(len(window.queries) for batch in actual.batches for window in batch) > 100
    np.testing.assert_equal(actual.batches, expected.batches)
    assert actual[2:] == expected[2:]
    for file in (tmp_path / "first").iterdir():
        assert file.read_bytes() == (tmp_path / "second" / file.name).read_bytes()
