"""The layout of the tagger's output vector, which it computes for every token."""

import itertools
from typing import Any

from intellicare.records.tasks import KINDS, TASKS

TAGGED_KINDS = (*KINDS, "chemicals")
OUTSIDE, BEGIN, INSIDE = range(3)

MEASUREMENT_ATTRIBUTES = ("value", "unit", "range")
ATTRIBUTES_BY_KIND = {
    "medications": ("dose", "route", "frequency"),
    "labs": MEASUREMENT_ATTRIBUTES,
    "vitals": MEASUREMENT_ATTRIBUTES,
}
HEADER_FIELDS = ("date", "provider", "specialty", "facility", "admitted", "discharged", "born")
# A field is a quotation, which two pointers locate: one to its first word and one to its last.
FIELDS = (*ATTRIBUTES_BY_KIND["medications"], *MEASUREMENT_ATTRIBUTES, *HEADER_FIELDS)
POINTER_COUNT, MAX_DISTANCE, AFFINITY_SIZE = 2 * len(FIELDS), 40, 48

_HEADER_PROPERTIES = TASKS["header"].schema["properties"]
# The first three are read at a mention's words, and the others at the first token of a request.
CLASSES: dict[str, tuple[Any, ...]] = {
    "negated": (False, True),
    "subject": ("patient", "family", "other"),
    "status": ("affirmed", "possible", "hypothetical", "historical"),
    "section": tuple(TASKS["section"].schema["enum"]),
    "boundary": (False, True),
    "type": tuple(_HEADER_PROPERTIES["type"]["enum"]),
    "visit": (None, *_HEADER_PROPERTIES["visit"]["enum"]),
}

_SIZES = {
    "tags": 3 * len(TAGGED_KINDS),
    **{name: len(labels) for name, labels in CLASSES.items()},
    "absent": POINTER_COUNT,
    "target": POINTER_COUNT,
    "query": AFFINITY_SIZE,
    "key": AFFINITY_SIZE,
}
OUTPUT_SIZE = sum(_SIZES.values())
COLUMNS = {
    name: slice(end - size, end)
    for (name, size), end in zip(_SIZES.items(), itertools.accumulate(_SIZES.values()), strict=True)
}


def compute_pointer_logits(source: Any, targets: Any, distances: Any, distance_bias: Any) -> Any:
    """Return logits of shape (..., tokens, POINTER_COUNT), for NumPy arrays or PyTorch tensors.

    `source` (..., OUTPUT_SIZE) is the output of a mention, `targets` (..., tokens, OUTPUT_SIZE) that of its
    window, and `distances` (..., tokens) each token's offset from the mention. An absent field has logit 0.
    """
    affinity = targets[..., COLUMNS["key"]] @ source[..., COLUMNS["query"], None] / AFFINITY_SIZE**0.5
    return (
        affinity
        + targets[..., COLUMNS["target"]]
        - source[..., None, COLUMNS["absent"]]
        + distance_bias[distances.clip(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE]
    )
