"""The files of an event store, which `ehr.events.writer` writes and `features.cutoff` reads.

Each event is stored once, however many samples see it. Events are sorted by timeline and then by time. A
timeline is a patient, or a single stay if it has no dates. Times are microseconds since 1970.
"""

import numpy as np
import pyarrow as pa

FORMAT_VERSION = 1
MANIFEST_FILE, CODES_FILE, SAMPLES_FILE = "manifest.json", "codes.parquet", "samples.parquet"
HOUR, DAY = 3_600_000_000, 86_400_000_000
# Beyond every real time, and far enough from the limits of int64 that differences do not overflow.
MIN_TIME, MAX_TIME = -(2**61), 2**61
NO_EPISODE = -1

# Each column is a raw array in the file `<name>.bin`, so that it can be memory-mapped.
EVENT_COLUMNS: dict[str, np.dtype] = {
    "time": np.dtype("<i8"),
    "code": np.dtype("<i4"),  # a row of CODES
    "value": np.dtype("<f4"),
    "episode": np.dtype("<i4"),  # the episode that the event belongs to, or NO_EPISODE
}

CODES = pa.schema([(name, pa.string()) for name in ("code", "description", "unit", "kind")])

SAMPLES = pa.schema(
    [
        ("visit_id", pa.string()),
        ("episode", pa.int32()),  # increases with time within a timeline
        ("start", pa.int64()),  # the range of the timeline's events
        ("stop", pa.int64()),
        ("admitted", pa.int64()),
        ("prediction_time", pa.int64()),
        ("history_start", pa.int64()),  # earlier events are visible only if they belong to `episode`
        ("first_time", pa.int64()),  # no visible event is earlier
    ]
)
