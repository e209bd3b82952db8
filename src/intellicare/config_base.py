"""Base classes, field types, validation and loading for the sections of params.yaml.

Each section is defined beside its component. `defaults.yaml` supplies every key that params.yaml omits.
"""

import functools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from intellicare.errors import InputError
from intellicare.yaml_loader import read_yaml_mapping

DEFAULTS_FILE = Path(__file__).with_name("defaults.yaml")


def require_choice(allowed: Collection[str]) -> AfterValidator:
    def check_choice(value: str) -> str:
        if value not in allowed:
            raise ValueError(f"{value!r} is not allowed; choose from {', '.join(allowed)}")
        return value

    return AfterValidator(check_choice)


def _check_distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("contains a duplicate item")
    return values


NonNegativeInt = Annotated[int, Field(ge=0, strict=True)]
PositiveInt = Annotated[int, Field(ge=1, strict=True)]
Seed = Annotated[int, Field(ge=0, lt=2**31, strict=True)]
Proportion = Annotated[float, Field(gt=0, lt=1)]
Distinct = AfterValidator(_check_distinct)


class ConfigSection(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="wrap")
    @classmethod
    def _reject_unknown_keys(cls, values: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        """Reject unknown keys as `extra="forbid"` does, but list the allowed keys in each error."""
        unknown_keys = (
            [key for key in values if key not in cls.model_fields] if isinstance(values, dict) else []
        )
        if not unknown_keys:
            return handler(values)
        allowed_keys = ", ".join(cls.model_fields)
        errors: list[Any] = [
            {
                "type": "unknown_key",
                "loc": (),
                "input": key,
                "msg": f"unknown key {key!r}; the keys are {allowed_keys}",
            }
            for key in unknown_keys
        ]
        try:
            handler({key: value for key, value in values.items() if key not in unknown_keys})
        except ValidationError as error:
            errors += error.errors()
        raise ValidationError.from_exception_data(
            cls.__name__,
            [
                InitErrorDetails(
                    type=PydanticCustomError(error["type"], error["msg"]),
                    loc=error["loc"],
                    input=error["input"],
                )
                for error in errors
            ],
        )


def merge_defaults(
    section: type[ConfigSection], defaults: Mapping[str, Any], values: Mapping[str, Any]
) -> dict[str, Any]:
    """Return `values` with the absent keys of `section` and of its subsections taken from `defaults`.

    A parameter whose value is a mapping, such as data.columns, is replaced, not merged.
    """
    merged = {**defaults, **values}
    for key, field in section.model_fields.items():
        subsection, value = field.annotation, values.get(key)
        if (
            isinstance(subsection, type)
            and issubclass(subsection, ConfigSection)
            and isinstance(value, dict | None)
        ):
            merged[key] = merge_defaults(subsection, defaults[key], value or {})
    return merged


@functools.cache
def read_defaults(file: Path) -> Mapping[str, Any]:
    return read_yaml_mapping(file)


class StoredSection(ConfigSection):
    """A section that model directories also store. Keys that an earlier release omitted take defaults."""

    defaults_key: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _apply_defaults(cls, values: Any) -> Any:
        return (
            merge_defaults(cls, read_defaults(DEFAULTS_FILE)[cls.defaults_key], values)
            if isinstance(values, dict)
            else values
        )


class PartialSection(ConfigSection):
    """A subset of a section's keys, for a stage that must not depend on the section's module."""

    @model_validator(mode="wrap")  # a "before" validator would run after `_reject_unknown_keys`
    @classmethod
    def _select_fields(cls, values: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(values, dict):
            values = {key: value for key, value in values.items() if key in cls.model_fields}
        return handler(values)


class StageConfig(PartialSection):
    """The top-level keys of params.yaml that one stage reads. The `sources` stage validates all keys."""

    defaults_file: ClassVar[Path] = DEFAULTS_FILE

    @classmethod
    def load(cls, file: Path, root: Path) -> Self:
        """Read the declared keys from `file`, apply their defaults and resolve paths against `root`."""
        values = merge_defaults(cls, read_defaults(cls.defaults_file), read_yaml_mapping(file))
        return resolve_paths(validate_config(cls, values, file.name), root)


def get_error_key(error: ErrorDetails) -> str:
    return ".".join(part for part in error["loc"] if isinstance(part, str))


def format_error(error: ErrorDetails) -> str:
    key, message = get_error_key(error), error["msg"].removeprefix("Value error, ")
    if error["type"] not in ("value_error", "missing", "unknown_key"):
        message += f", not {error['input']!r}"
    return f"{key}: {message}" if key else message


def build_input_error(origin: str, messages: list[str]) -> InputError:
    messages = list(dict.fromkeys(messages))
    if len(messages) == 1:
        return InputError(f"{origin}: {messages[0]}")
    return InputError("\n  ".join([f"{origin}: {len(messages)} errors:", *messages]))


def validate_config[T: ConfigSection](section: type[T], values: Any, origin: str) -> T:
    """Return `values` as a `section`, or raise one InputError that lists every invalid key."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        raise build_input_error(origin, [*map(format_error, error.errors())]) from None


def resolve_paths[T: ConfigSection](params: T, root: Path) -> T:
    """Return `params` with its paths and local model directories resolved against `root`."""
    sections = params.model_dump()
    for section in sections.values():
        for key, value in section.items() if isinstance(section, dict) else ():
            if isinstance(value, Path):
                section[key] = root / value.expanduser()
            elif isinstance(value, list):
                section[key] = [
                    root / item.expanduser() if isinstance(item, Path) else item for item in value
                ]
            elif isinstance(value, dict):
                section[key] = {
                    name: root / item.expanduser() if isinstance(item, Path) else item
                    for name, item in value.items()
                }
            elif key == "model" and (root / Path(value).expanduser()).is_dir():
                section[key] = str(root / Path(value).expanduser())
    return type(params).model_validate(sections)
