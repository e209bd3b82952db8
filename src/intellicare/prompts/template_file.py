"""Users' own prompts: Jinja files in a study's prompts/ directory, rendered in a sandbox."""

import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import meta, nodes, sandbox

from intellicare.errors import InputError
from intellicare.variants import PROMPTS, TEMPLATE_SUFFIXES

TEMPLATE_DIRECTORY = "prompts"
MAX_TEMPLATE_BYTES = 100_000
MAX_PROMPT_CHARACTERS = 4_000_000
VARIABLES = (
    *("age", "sex", "conditions", "procedures", "medications"),
    *("predictors", "measurements", "earlier_visits", "cohorts", "outcomes"),
    *("record", "timeline", "cohort_section", "request"),
)
_EVENT_VARIABLES = {"measurements", "earlier_visits", "timeline"}


def _create_environment() -> jinja2.Environment:
    environment = sandbox.ImmutableSandboxedEnvironment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # A prompt is a key of the generation store, so it must be deterministic.
    del environment.filters["random"], environment.globals["lipsum"]
    return environment


class PromptTemplate:
    """A compiled template. `source` is its text, and `origin` names it in error messages."""

    def __init__(self, source: str, origin: str) -> None:
        self.source, self.origin, environment = source, origin, _create_environment()
        try:
            tree = environment.parse(source)
            self._template = environment.from_string(source)
            self.variables = meta.find_undeclared_variables(tree)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{origin}, line {error.lineno}: {error.message}") from None
        if list(meta.find_referenced_templates(tree)):
            raise InputError(f"{origin}: a template cannot include, import or extend another file")
        # Jinja also reports a name as undeclared if the template assigns it inside an `if` block.
        assigned_names = {node.name for node in tree.find_all(nodes.Name) if node.ctx == "store"}
        if unknown_names := sorted(self.variables - assigned_names - set(VARIABLES)):
            raise InputError(
                f"{origin}: unknown variable {', '.join(unknown_names)}; "
                f"the variables are {', '.join(VARIABLES)}"
            )
        if not self.variables:
            raise InputError(
                f"{origin} uses no variable, so all stays would have the same prompt; add {{{{ record }}}}"
            )

    def render(self, variables: Mapping[str, Any]) -> str:
        parts, character_count = [], 0
        try:
            for part in self._template.generate(variables):
                parts.append(part)
                if (character_count := character_count + len(part)) > MAX_PROMPT_CHARACTERS:
                    break
        except Exception as error:  # a template can raise any exception
            raise InputError(self._describe_error(error)) from None
        if character_count > MAX_PROMPT_CHARACTERS:
            raise InputError(f"{self.origin}: a prompt has over {MAX_PROMPT_CHARACTERS:,} characters")
        return "".join(parts).strip()

    def _describe_error(self, error: Exception) -> str:
        """Return a message without the exception's text, which may quote a patient's values."""
        frames = traceback.extract_tb(error.__traceback__)
        line_numbers = [frame.lineno for frame in frames if frame.filename == "<template>"]
        location = f"{self.origin}, line {line_numbers[-1]}" if line_numbers else self.origin
        if isinstance(error, sandbox.SecurityError):
            return f"{location}: the sandbox forbids private attributes and methods that modify a value"
        if isinstance(error, jinja2.UndefinedError):
            return (
                f"{location}: an attribute or item is undefined for a stay; "
                "check its spelling, or test it with `is defined`"
            )
        return (
            f"{location}: {type(error).__name__} for a stay; a missing value is none, "
            "so test it with `is not none` before using it"
        )


def reads_events(name: str, template: PromptTemplate | None) -> bool:
    """Return whether prompt `name`, whose template is `template`, may contain events."""
    return bool(template.variables & _EVENT_VARIABLES) if template else name == "longitudinal"


def locate_template(name: str, root: Path) -> Path:
    """Return the template file of prompt `name` in `root`/prompts. The suffix in `name` is optional."""
    files = sorted(
        file for file in (root / TEMPLATE_DIRECTORY).glob("*") if file.suffix.lower() in TEMPLATE_SUFFIXES
    )
    matches = [file for file in files if name in (file.name, file.stem)]
    if len(matches) > 1:
        raise InputError(f"prompts: {name} matches {' and '.join(map(str, matches))}; remove one")
    if not matches:
        raise InputError(
            f"prompts: {name!r} is not allowed; choose from "
            f"{', '.join([*PROMPTS, *(file.stem for file in files)])}, or create "
            f"{TEMPLATE_DIRECTORY}/{name.partition('.')[0]}.jinja (`git add` it for a queued experiment)"
        )
    return matches[0]


def load_template(name: str, root: Path) -> PromptTemplate | None:
    """Return the template of prompt `name` in `root`, a study or a model directory; None if built in."""
    if name in PROMPTS:
        return None
    file = locate_template(name, root)
    if file.stat().st_size > MAX_TEMPLATE_BYTES:
        raise InputError(f"{file} is larger than {MAX_TEMPLATE_BYTES:,} bytes")
    try:
        return PromptTemplate(file.read_text("utf-8-sig"), str(file))
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text; save it as UTF-8") from None
