"""The prediction pipeline reads the measurements that the records pipeline exports."""

import pyarrow as pa
import pytest
import support
from records.test_omop import CODED_IN_STAY, STAY, RecordsBuilder

from intellicare.ehr.sources.omop.reader import read_events


@pytest.mark.slow
def test_exported_measurements_become_events(tmp_path):
    records = RecordsBuilder(tmp_path / "out")
    records.add_document(**STAY)
    records.add_mention("vitals", "weight", value="70.5", unit="kg", **CODED_IN_STAY)
    records.add_mention("labs", "troponin", value="<0.01", unit="ng/mL", **CODED_IN_STAY)
    records.export_omop()
    data = support.make_params({"data.source": "omop", "data.path": records.directory / "omop"}).data
    events = pa.Table.from_batches(read_events(data)).sort_by("description").to_pylist()
    assert [(row["description"].lower(), row["value"], row["text"], row["unit"]) for row in events] == [
        ("troponin", None, "<0.01", "ng/mL"),
        ("weight", 70.5, None, "kg"),
    ]
    [stay] = records.read_stays()
    assert {(row["patient_id"], row["time"].date()) for row in events} == {
        (stay["patient_id"], STAY["admitted"])
    }
