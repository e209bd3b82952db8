import numpy as np
import pyarrow as pa
import pytest

from intellicare.ehr.ragged import DictionaryEncoder

VALUES_BY_TYPE = [(pa.int64(), [None, 0, 7, -1]), (pa.string(), [None, "", "a", "a\x1fb", "b"])]


@pytest.mark.parametrize("seed", range(20))
def test_encoder_numbers_distinct_rows_in_order_of_first_occurrence(seed):
    rng, encoder, rows, indices = np.random.default_rng(seed), DictionaryEncoder(), [], []
    column_types = [VALUES_BY_TYPE[index] for index in rng.integers(2, size=rng.integers(1, 5))]
    for row_count in (3, 0, 1, 60):
        columns = [pa.array(rng.choice(values, row_count).tolist(), type_) for type_, values in column_types]
        indices += encoder.encode(columns).tolist()
        for row in zip(*(column.to_pylist() for column in columns), strict=True):
            rows.append(tuple("" if value is None else str(value) for value in row))
    assert encoder.values == list(dict.fromkeys(rows))
    assert [encoder.values[index] for index in indices] == rows
