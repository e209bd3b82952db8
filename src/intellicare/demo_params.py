"""Detection of a study that applies the reduced parameters of the `demo` experiment to real data."""

import json
from pathlib import Path

from intellicare.config import Params
from intellicare.config_base import DEFAULTS_FILE, read_defaults
from intellicare.yaml_loader import read_yaml_mapping

DEMO_FILE = Path("experiments/demo.yaml")


def _get_value(values: object, dotted_key: str) -> object:
    for key in dotted_key.split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def describe_demo_params(params: Params, root: Path) -> str | None:
    """Return a warning if `params` has the demo's values for at least half of the keys that it reduces.

    Fewer matches, such as a single seed, are probably deliberate.
    """
    if not (root / DEMO_FILE).is_file():
        return None
    demo_values = read_yaml_mapping(root / DEMO_FILE).get("params", {})
    keys, values = [key for key in demo_values if not key.startswith("data.")], params.model_dump(mode="json")
    matching_keys = [key for key in keys if _get_value(values, key) == demo_values[key]]
    if not matching_keys or 2 * len(matching_keys) < len(keys):
        return None
    defaults = read_defaults(DEFAULTS_FILE)
    return "\n".join(
        [
            "WARNING: params.yaml has the demo's reduced values, which weaken a study of real data:",
            *(
                f"  {key}: {json.dumps(demo_values[key])} (default {json.dumps(_get_value(defaults, key))})"
                for key in matching_keys
            ),
            "Edit them, or run `intellicare experiment defaults --data PATH -S data.source=SOURCE`.",
        ]
    )
