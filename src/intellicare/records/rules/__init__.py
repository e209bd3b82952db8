"""Loading and evaluation of rules declared in YAML. See docs/records/rules.md."""

import copy
import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from intellicare.config_base import ConfigSection, validate_config
from intellicare.errors import InputError
from intellicare.records import yaml_files
from intellicare.records.row_types import ReviewedDocumentRow
from intellicare.records.rules import validation
from intellicare.records.rules.checks import CHECKS, Rule
from intellicare.records.rules.patient_context import (
    PatientContext,
    SelectionKey,
    TableValue,
    build_selection_key,
)
from intellicare.terminology.vocabulary import Vocabulary

RULE_SETS_DIRECTORY = Path(__file__).with_name("sets")


class _RuleFile(ConfigSection):
    format: Literal["1"] = "1"
    define: Any = None  # ignored; contains YAML anchors
    rules: list[dict[str, Any]]


def resolve_rule_set(name: str) -> str:
    """Return the name of the built-in rule set `name`, or the absolute path of the rule file `name`."""
    builtin_names = sorted(file.stem for file in RULE_SETS_DIRECTORY.glob("*.yaml"))
    if name.lower() in builtin_names:
        return name.lower()
    if not (file := Path(name).expanduser()).is_file():
        raise InputError(
            f"rules: {name} is not a file, nor one of the built-in sets ({', '.join(builtin_names)})"
        )
    return str(file.resolve())


def _parse_rule(values: dict[str, Any], origin: str) -> Rule:
    check = str(yaml_files.normalize_keyword(values.get("check")))
    if check not in CHECKS:
        raise InputError(f"{origin}: check must be one of {', '.join(CHECKS)}")
    rule = validate_config(CHECKS[check], values, origin)
    rule._origin = origin
    return rule


@functools.cache
def _read_builtin_set(name: str) -> dict[str, Any]:
    """Cached, since one command loads the rules several times and parsing the YAML is most of that time."""
    return yaml_files.read_mapping(RULE_SETS_DIRECTORY / f"{name}.yaml")


def _read_rules(name: str) -> dict[str, Rule]:
    """Return the rules of one set by name. The error lists every invalid rule."""
    file = Path(name)
    content = yaml_files.read_mapping(file) if file.is_absolute() else copy.deepcopy(_read_builtin_set(name))
    rules, errors = dict[str, Rule](), []
    for rule_number, values in enumerate(validate_config(_RuleFile, content, name).rules, 1):
        origin = f"{name}, rule {rule_number}" + (f" ({values['name']})" if "name" in values else "")
        try:
            rule = _parse_rule(values, origin)
        except InputError as error:
            errors.append(str(error))
            continue
        if rules.setdefault(rule.name, rule) is not rule:
            errors.append(f"{origin}: an earlier rule has this name; rename one")
    if errors:
        raise InputError("\n".join(errors))
    return rules


def load_rules(names: Iterable[str]) -> list[Rule]:
    """Return the rules of `general` and of the sets in `names`. A later rule overrides one of its name."""
    rules: dict[str, Rule] = {}
    for name in dict.fromkeys(map(resolve_rule_set, ("general", *names))):
        rules |= _read_rules(name)
    return list(rules.values())


def check_codes(rules: Iterable[Rule], vocabulary: Vocabulary) -> None:
    """Raise InputError if a rule selects a code that no value can have with the loaded `vocabulary`."""
    errors = [
        f"{rule._origin}: {key}.{error}"
        for rule in rules
        for key, selection in rule.get_selections().items()
        for error in validation.find_code_errors(selection, vocabulary)
    ]
    if errors:
        raise InputError("\n".join(errors))


class RuleViolations(NamedTuple):
    errors: list[str]
    warnings: list[str]


class RuleChecker:
    def __init__(self, rules: Sequence[Rule], vocabulary: Vocabulary) -> None:
        check_codes(rules, vocabulary)
        # Error rules run first, so that relational rules ignore the values that they suppress.
        self.rules = sorted(rules, key=lambda rule: (rule.level != "error", rule.is_relational))
        self._get_roles = functools.lru_cache(100_000)(self._find_roles)
        self._is_known_code = functools.lru_cache(100_000)(
            lambda name, code: not vocabulary.has_vocabulary(name) or vocabulary.get(name, code) is not None
        )

    def _find_roles(self, selection_key: SelectionKey) -> list[tuple[int, bool]]:
        """Return (rule index, is reference) for each selection that matches `selection_key`."""
        return [
            (rule_index, is_reference)
            for rule_index, rule in enumerate(self.rules)
            for is_reference, selection in ((False, rule.of), (True, rule.get_reference()))
            if selection
            and (selection_key.is_asserted or not rule.requires_assertion)
            and selection.matches(selection_key)
        ]

    def is_relational(self, value: TableValue) -> bool:
        """Return whether a rule compares `value` with other values, as its target or its reference."""
        roles = self._get_roles(build_selection_key(*value))
        return any(self.rules[rule_index].is_relational for rule_index, _ in roles)

    def check_values(
        self, values: Sequence[TableValue], documents: dict[str, ReviewedDocumentRow]
    ) -> list[RuleViolations]:
        """Return the rule violations of each of one patient's `values`."""
        context = PatientContext(documents, self._is_known_code)
        violations = {id(value): RuleViolations([], []) for value in values}
        selected = defaultdict(list)
        for value in values:
            for role in self._get_roles(build_selection_key(*value)):
                selected[role].append(value)
        for rule_index in sorted({rule_index for rule_index, is_reference in selected if not is_reference}):
            rule = self.rules[rule_index]
            targets, references = selected[rule_index, False], selected[rule_index, True]
            if rule.is_relational:
                targets, references = (
                    [value for value in group if not violations[id(value)].errors]
                    for group in (targets, references)
                )
            for value_id in set(map(id, rule.find_violations(context, targets, references))):
                (
                    violations[value_id].errors if rule.level == "error" else violations[value_id].warnings
                ).append(rule.format_reason())
        return [violations[id(value)] for value in values]
