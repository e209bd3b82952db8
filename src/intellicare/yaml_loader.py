"""Read YAML mappings, rejecting duplicate keys."""

from pathlib import Path
from typing import Any

import yaml

from intellicare.errors import InputError


class UniqueKeyLoader(yaml.SafeLoader):
    """Rejects duplicate keys, of which PyYAML would keep only the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        first_lines: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                line = key.start_mark.line + 1
                if key.value in first_lines:
                    raise yaml.YAMLError(
                        f"duplicate key {key.value!r} on lines {first_lines[key.value]} and {line}; "
                        "merge the two or remove one"
                    )
                first_lines[key.value] = line
        return node

    def construct_timestamp_or_string(self, node: yaml.ScalarNode) -> Any:
        """Leave an invalid date as a string, so that validation reports it with its key."""
        try:
            return self.construct_yaml_timestamp(node)
        except ValueError:
            return node.value


UniqueKeyLoader.add_constructor("tag:yaml.org,2002:timestamp", UniqueKeyLoader.construct_timestamp_or_string)


def read_yaml_mapping(file: Path, loader: type[UniqueKeyLoader] = UniqueKeyLoader) -> dict[str, Any]:
    try:
        values = yaml.load(file.read_bytes(), loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {file}: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{file} must contain a YAML mapping")
    return values
