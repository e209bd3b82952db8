"""Normalization of a drug's brands, salts and products to one generic name."""

import functools
import re
from collections.abc import Iterable

from intellicare.terminology.vocabulary import synonyms

INGREDIENT_SEPARATOR = (
    " / "  # between the ingredients of a combination, which are in alphabetical order as in RxNorm
)

_UNIT = r"(?:mg|mcg|[µμu]g|g|gm|ml|meq|mmol|iu|units?|unt|actuat|actuations?|hr|hours?|day|%)(?![a-z])"
_STRENGTH = re.compile(rf"(?<![\w-])\d[\d.,]*(?: ?[-/] ?\d[\d.,]*)* ?{_UNIT}(?: ?/ ?[\d.]* ?{_UNIT})*")
_FORMS = re.compile(
    r"\b(?:oral|po|iv|intravenous|topical|ophthalmic|nasal|inhaled|inhalation|inhaler|transdermal|sublingual"
    r"|subcutaneous|injectable|injection|infusion|chewable|disintegrating|tablets?|tabs?|capsules?|caps?"
    r"|solution|suspension|syrup|cream|ointment|gel|patch|spray|drops|prefilled syringe|pen|injector"
    r"|(?:extended|delayed|immediate|sustained|controlled)[ -]release|e[cr]|x[lrt]|sr|cr|dr|la|cd|ds|odt|hfa"
    r"|diskus|ellipta|respimat|handihaler|solostar|flexpen|flextouch|kwikpen|extra strength|low[ -]dose)\b"
)
_SALT = re.compile(
    r" (?:hydrochloride|dihydrochloride|hcl|hydrobromide|sodium|disodium|potassium|calcium|magnesium|sulfate"
    r"|sulphate|bisulfate|succinate|tartrate|bitartrate|maleate|fumarate|besylate|mesylate|dimesylate|tosylate"
    r"|citrate|acetate|phosphate|bromide|oxalate|malate|propionate|dipropionate|furoate|acetonide|valerate"
    r"|cypionate|decanoate|palmitate|pamoate|hyclate|monohydrate|trihydrate|anhydrous|medoxomil|cilexetil"
    r"|axetil|tromethamine|benzoate)$"
)
# Salts of these minerals are distinct drugs: magnesium sulfate is not magnesium citrate.
_MINERALS = ("sodium", "potassium", "calcium", "magnesium", "zinc", "iron", "copper", "barium", "aluminum")
_COMBINATION_DELIMITER = re.compile(r"[/+&-]| (?:and|with) ")
_SEPARATOR = re.compile(r"\s*(?:[-/+&,;\N{EN DASH}]\s*(?:and |with )?|(?:and|with|plus) )")
_INGREDIENT = re.compile(r"[a-z][a-z\d]*(?:[ -][a-z][a-z\d]*){0,2}")
# Text between two strengths that has one of these words is dosing directions or packaging.
_DIRECTIONS = re.compile(
    r"\b(?:tak(?:e|es|ing)|give|inject|inhale|apply|use|infuse|administer|instill|start|then|max(?:imum)?|total"
    r"|doses?|up|to|or|in|of|at|for|per|every|each|q\w{0,3}|[bt]id|prn|daily|once|twice|now|was|from|than"
    r"|(?:in|de)creased?|reduced?|titrate|taper|repeat|followed|contain(?:s|ing)|equivalent|base|elemental"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:days?)?|days?|weeks?|weekly|other|alternat\w+"
    r"|vial|bag|bottle|syringe|ampule|dispense|qty|quantity|sig|am|pm|morning|evening|night|bedtime|over|x)\b"
)
_UNITLESS_STRENGTHS = re.compile(r" \d[\d.]*(?:[-/]\d[\d.]*)+$")  # as in "5/325"


def _normalize_name(name: str) -> str:
    return " ".join(re.sub("[®™]", "", name).lower().split())


def _build_key(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name))


def _remove_forms(name: str) -> str:
    return " ".join(_FORMS.sub(" ", name).split()).strip(" ,.-")


def _remove_brackets(name: str) -> str:
    """Return `name` without bracketed text. An RxNorm pack becomes the products in its parentheses."""
    if name.startswith("{"):
        products = re.findall(r"\d+ \(((?:[^()]|\([^()]*\))+)\)", name)
        name = (
            INGREDIENT_SEPARATOR.join(product for product in products if not product.startswith("inert "))
            or name
        )
    return re.sub(r"\(.*?\)|\[.*?\]", " ", name)


class DrugNormalizer:
    """Resolves drug names to ingredients.

    `aliases` are (name, target) pairs. The target is the name itself for an ingredient, and otherwise its
    ingredients or a product. The first pair for a name takes precedence, and the packaged brands come last.
    """

    def __init__(self, aliases: Iterable[tuple[str, str]]) -> None:
        self._aliases: dict[str, tuple[str, str]] = {}
        brands = synonyms.load_synonyms("brands")
        generics = (part for generic in brands.values() for part in generic.split(INGREDIENT_SEPARATOR))
        for name, target in (*aliases, *brands.items(), *((generic, generic) for generic in generics)):
            self._aliases.setdefault(
                _build_key(_normalize_name(name)), (_normalize_name(name), _normalize_name(target))
            )
        self.get_ingredients = functools.cache(self._list_ingredients)

    def _lookup_ingredients(self, name: str, visited_keys: frozenset[str]) -> set[str] | None:
        key = _build_key(name)
        if key in self._aliases:
            stored_name, target = self._aliases[key]
            if key in visited_keys or stored_name == target:  # two sources may define a cycle of synonyms
                return {stored_name}
            return self._resolve_ingredients(target, visited_keys | {key})
        base_name = _SALT.sub("", name)
        return (
            self._lookup_ingredients(base_name, visited_keys)
            if base_name != name and base_name not in _MINERALS
            else None
        )

    def _split_product(self, product: str, visited_keys: frozenset[str]) -> list[str]:
        """Return the ingredient names in `product`, which may each be followed by a strength."""
        first_segment, *later_segments = list(filter(str.strip, _STRENGTH.split(product))) or [""]
        names = [_remove_forms(first_segment)]
        for segment in later_segments:
            separator = _SEPARATOR.match(segment)
            name = _remove_forms(segment[separator.end() if separator else 0 :])
            has_strength = not product.endswith(segment)
            is_plausible = has_strength and _INGREDIENT.fullmatch(name) and not _DIRECTIONS.search(name)
            if not (
                (separator and is_plausible)
                or ((separator or has_strength) and self._lookup_ingredients(name, visited_keys))
            ):
                break  # the remainder is the dose form or the directions
            names.append(name)
        return names

    def _remove_strengths(self, name: str, visited_keys: frozenset[str]) -> str:
        """Return the ingredients in `name`, joined, without strengths, dose forms or bracketed text."""
        products = re.split(r" / (?!\d)", _remove_brackets(name))
        return INGREDIENT_SEPARATOR.join(
            part for product in products for part in self._split_product(product, visited_keys)
        )

    def _resolve_ingredients(self, name: str, visited_keys: frozenset[str]) -> set[str]:
        stripped_name = self._remove_strengths(name, visited_keys)
        if ingredients := self._lookup_ingredients(name, visited_keys) or self._lookup_ingredients(
            stripped_name, visited_keys
        ):
            return ingredients
        if INGREDIENT_SEPARATOR in stripped_name:
            return {
                ingredient
                for part in stripped_name.split(INGREDIENT_SEPARATOR)
                if part
                for ingredient in self._resolve_ingredients(part, visited_keys)
            }
        parts = [
            self._lookup_ingredients(part.strip(), visited_keys)
            for part in _COMBINATION_DELIMITER.split(_UNITLESS_STRENGTHS.sub("", stripped_name))
        ]
        if all(parts):
            return {ingredient for part in parts for ingredient in part or ()}
        return {re.sub(r" (hydrochloride|hcl)$", "", stripped_name) or name}

    def _list_ingredients(self, name: str) -> list[str]:
        return sorted(self._resolve_ingredients(_normalize_name(name), frozenset()))

    def get_generic_name(self, name: str) -> str:
        return INGREDIENT_SEPARATOR.join(self.get_ingredients(name)) or _normalize_name(name)

    def is_known_drug(self, name: str) -> bool:
        return all(_build_key(ingredient) in self._aliases for ingredient in self.get_ingredients(name))

    @functools.cached_property
    def names_by_generic(self) -> dict[str, list[str]]:
        """Each generic's alternative names, excluding products with a strength."""
        names_by_generic: dict[str, list[str]] = {}
        for name, _ in self._aliases.values():
            if not _STRENGTH.search(name):
                names_by_generic.setdefault(self.get_generic_name(name), []).append(name)
        return names_by_generic
