import numpy as np
import pyarrow as pa
import pytest

from intellicare.ehr.events.id_index import IdIndex


@pytest.mark.parametrize("has_collisions", [False, True])
def test_find_indices_is_exact_whatever_the_hashes(monkeypatch, has_collisions):
    if has_collisions:
        monkeypatch.setattr(IdIndex, "_hash_ids", lambda _, ids: np.zeros(len(ids), np.uint64))
    index = IdIndex("visit_id", np.array(["b", "12", "a"], object), is_text=True)
    ids = pa.array(["a", "a", None, "12.0", "c", "b", "12"])
    assert index.find_indices(ids).tolist() == [2, 2, -1, 1, -1, 0, 1]
