"""The parser of data.filter. A condition becomes a tree of tuples; it is never run as Python or SQL."""

import re
from typing import NamedTuple, NoReturn

from intellicare.errors import InputError

CODE_FUNCTIONS = ("has_code", "has_prior_code")
MAX_LENGTH, MAX_DEPTH = 100_000, 50
_OPERATORS = {"=": "==", "<>": "!="} | {name: name for name in ("==", "!=", "<", "<=", ">", ">=")}
_TOKEN = re.compile(
    r"""\s*(?:(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\w))|(?P<text>"[^"]*"|'[^']*')"""
    r"|(?P<name>[^\W\d]\w*|`[^`]+`)|(?P<symbol>[=!<>]=|<>|[=<>(),\[\]])|(?P<invalid>\S))"
)


class Condition(NamedTuple):
    operator: str  # and, or, not, in, is_null, a comparison, or one of CODE_FUNCTIONS
    operands: tuple[Condition, ...] = ()
    column: str = ""
    values: tuple[str | float, ...] = ()

    def list_columns(self) -> list[str]:
        nested_columns = [name for operand in self.operands for name in operand.list_columns()]
        return [self.column] if self.column else nested_columns


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = [
            (match.lastgroup, match[0].lstrip(), match.end()) for match in _TOKEN.finditer(text.rstrip())
        ] + [("end", "", len(text) + 1)]
        self._index = 0

    def _raise_error(self, expected: str) -> NoReturn:
        _, token, end = self._tokens[self._index]
        position = f"character {end - len(token) + 1}" if token else "the end"
        raise InputError(
            f"data.filter: expected {expected} at {position}; write, say, age >= 65 and sex == 'male'"
        )

    def _accept(self, *tokens: str) -> bool:
        is_match = self._tokens[self._index][1].lower() in tokens
        self._index += is_match
        return is_match

    def _expect(self, *tokens: str) -> None:
        if not self._accept(*tokens):
            self._raise_error(repr(tokens[0]))

    def _read_token(self, kinds: tuple[str, ...], expected: str) -> tuple[str | None, str]:
        kind, token, _ = self._tokens[self._index]
        if kind not in kinds:
            self._raise_error(expected)
        self._index += 1
        return kind, token

    def _parse_value(self, kinds: tuple[str, ...] = ("number", "text")) -> str | float:
        kind, token = self._read_token(
            kinds, "a number or quoted text" if "number" in kinds else "quoted text"
        )
        return float(token) if kind == "number" else token[1:-1]

    def _parse_values(self, kinds: tuple[str, ...] = ("number", "text")) -> tuple[str | float, ...]:
        self._expect("(", "[")
        values = [self._parse_value(kinds)]
        while self._accept(","):
            values.append(self._parse_value(kinds))
        self._expect(")", "]")
        return tuple(values)

    def _parse_comparison(self) -> Condition:
        name = self._read_token(("name",), "a column name")[1].strip("`")
        if name.lower() in CODE_FUNCTIONS:
            return Condition(name.lower(), values=self._parse_values(("text",)))
        for token, operator in _OPERATORS.items():
            if self._accept(token):
                return Condition(operator, column=name, values=(self._parse_value(),))
        is_null_test, is_negated = self._accept("is"), self._accept("not")
        if is_null_test:
            self._expect("null", "missing")
            condition = Condition("is_null", column=name)
        elif self._accept("between"):
            lower = Condition(">=", column=name, values=(self._parse_value(),))
            self._expect("and")
            condition = Condition("and", (lower, Condition("<=", column=name, values=(self._parse_value(),))))
        elif self._accept("in"):
            condition = Condition("in", column=name, values=self._parse_values())
        else:
            self._raise_error("a comparison, `in`, `between` or `is null`")
        return Condition("not", (condition,)) if is_negated else condition

    def _parse_operand(self, depth: int) -> Condition:
        if depth > MAX_DEPTH:
            self._raise_error(f"at most {MAX_DEPTH} levels of nesting")
        if self._accept("not"):
            return Condition("not", (self._parse_operand(depth + 1),))
        if not self._accept("("):
            return self._parse_comparison()
        condition = self._parse_sequence("or", depth + 1)
        self._expect(")")
        return condition

    def _parse_sequence(self, operator: str, depth: int) -> Condition:
        operands: list[Condition] = []
        while not operands or self._accept(operator):
            operands.append(
                self._parse_sequence("and", depth) if operator == "or" else self._parse_operand(depth)
            )
        return Condition(operator, tuple(operands))

    def parse(self) -> Condition:
        condition = self._parse_sequence("or", 0)
        self._read_token(("end",), "`and` or `or`")
        return condition


def parse_filter(text: str) -> Condition:
    if len(text) > MAX_LENGTH:
        raise InputError(f"data.filter: longer than {MAX_LENGTH} characters; list stays in data.visit_ids")
    return _Parser(text.translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))).parse()
