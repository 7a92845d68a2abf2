"""Turns a reply's JSON into the models."""

import base64
import dataclasses
import functools
from collections.abc import Callable, Mapping
from datetime import datetime
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

Model = TypeVar("Model")

_field_types: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)


def decode(model: type[Model], reply: Mapping[str, Any]) -> Model:
    """Build a model, without the fields that a newer daemon has added."""
    types = _field_types(model)
    return model(**{name: _convert(types[name], reply[name]) for name in types.keys() & reply})


def _convert(to: Any, value: Any) -> Any:
    if get_origin(to) is list:
        return [_convert(get_args(to)[0], item) for item in value or []]
    if value is None:
        return None
    if get_origin(to) is UnionType:  # always `T | None`
        return _convert(get_args(to)[0], value)
    if to is datetime:
        return datetime.fromisoformat(value)
    if to is bytes:
        return base64.b64decode(value)
    if isinstance(to, type) and dataclasses.is_dataclass(to):
        return decode(to, value)
    return value
