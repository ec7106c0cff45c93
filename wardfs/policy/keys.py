"""Keys that are missing, mistyped, misspelt or misplaced, told in the file's own terms."""

from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from wardfs.policy.parsing import Table, table, tables
from wardfs.policy.problems import Report, key_name, nearest, quote
from wardfs.policy.schema import DialectA, DialectB, Document, Settings, Surface

_ROOT_KEYS = ("principal_key_fingerprint", "protected_surface", "default_tier")
_MOVE_UP = "belongs to the whole file, but stands below a [header]; move it above the first one"
_EXPECTED = {
    "string_type": "a string in quotes",
    "int_type": "a whole number without quotes",
    "float_type": "a number without quotes",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "list_type": "a list, written [...] or as tables under [[double brackets]]",
    "dict_type": "a table",
    "model_type": "a table",
    "greater_than_equal": "at least {ge}",
    "less_than_equal": "at most {le}",
    "less_than": "less than {lt}",
    "literal_error": "{expected}",
    "too_short": "a list of one or more entries",
    "string_too_short": "at least {min_length} characters long",
}


def validate(model: type[Document], raw: Table, report: Report) -> Document | None:
    """The validated document, or None once the report has the reasons."""
    _check_open_tables(model, raw, report)
    try:
        return model.model_validate(raw)
    except ValidationError as failure:
        for error in failure.errors(include_url=False):
            report.error(key_name(*error["loc"]), _explain(model, error))
        return None


def _explain(model: type[Document], error: ErrorDetails) -> str:
    *parents, key = error["loc"]
    context, value = error.get("ctx", {}), error["input"]
    match error["type"]:
        case "missing":
            return "is missing, and this dialect requires it; add it"
        case "extra_forbidden":
            return _unknown(str(key), _keys_at(model, parents))
        case "value_error":
            return str(context["error"])
        case "string_pattern_mismatch":
            expected = 'shaped like "1.0.0"' if key == "version" else 'shaped like "2026-01-31"'
        case kind if kind in _EXPECTED:
            expected = _EXPECTED[kind].format_map(context)
        case _:
            return error["msg"]
    found = f", not {quote(value)}" if isinstance(value, str) else ""
    return f"must be {expected}{found}; change the value"


def _keys_at(model: type[BaseModel], location: list[str | int]) -> list[str]:
    for key in location:
        if isinstance(key, str):
            annotation: Any = model.model_fields[key].annotation
            # A table's type is its model, a list of that, or that or None.
            model = (*get_args(annotation), annotation)[0]
    return list(model.model_fields)


def _unknown(key: str, known: list[str]) -> str:
    if key in _ROOT_KEYS:
        return _MOVE_UP
    if meant := nearest(key, known):
        return f"unknown key; did you mean {meant}?"
    return f"unknown key in this table, which takes {', '.join(known)}; remove it"


def _check_open_tables(model: type[Document], raw: Table, report: Report) -> None:
    """Report slips where the coven daemon ignores unknown keys, as they would cost protection."""
    for index, entry in tables(raw, "surface").items():
        _check_ours(entry, Surface, ("surface", index), report)
    _check_ours(table(raw, "wardfs"), Settings, ("wardfs",), report)
    for key in raw:
        if key not in model.model_fields and (message := _stray_at_root(model, key)):
            report.warn(key_name(key), message)


def _check_ours(
    found: Table, model: type[BaseModel], location: tuple[str | int, ...], report: Report
) -> None:
    for key in found:
        if key not in model.model_fields:
            report.warn(key_name(*location, key), _unknown(key, list(model.model_fields)))


def _stray_at_root(model: type[Document], key: str) -> str | None:
    """Report keys at the root that look like ours. Any others are extensions."""
    if key in Surface.model_fields:
        return "has no effect here; move it into a [[surface]] entry"
    if key in Settings.model_fields:
        return "has no effect here; move it below a [wardfs] header"
    if model is DialectA and key in DialectB.model_fields:
        return "has no effect in a dialect A file; remove it"
    if key not in DialectA.model_fields and (meant := nearest(key, model.model_fields)):
        return f"unknown key; did you mean {meant}?"
    return None
