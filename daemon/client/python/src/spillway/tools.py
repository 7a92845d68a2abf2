"""A decorator that keeps any tool's result within a budget."""

import asyncio
import dataclasses
import functools
import inspect
import json
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, Protocol, TypeVar, overload

from .client import AsyncClient, Client

P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_BUDGET = 10_000


class _Decorator(Protocol):
    @overload
    def __call__(
        self, tool: Callable[P, Coroutine[Any, Any, T]], /
    ) -> Callable[P, Coroutine[Any, Any, T | str]]: ...
    @overload
    def __call__(self, tool: Callable[P, T], /) -> Callable[P, T | str]: ...


def spills(
    client: Client | AsyncClient | None = None,
    *,
    name: str | None = None,
    max_output_size: int = DEFAULT_BUDGET,
) -> _Decorator:
    """Decorate a function, plain or async, so that a result over the budget is saved as a log.

    The caller then gets a preview with a pointer. A result that is no text is saved as JSON, and
    a smaller one is returned as it is. The log is listed under `name`, or the function's.

    >>> @spills()
    ... def fetch(url: str) -> str: ...
    """
    if callable(client):
        raise TypeError("write @spills(), with the parentheses")
    spiller = client or Client()

    def decorate(tool: Callable[..., Any], /) -> Any:
        label = name or getattr(tool, "__name__", type(tool).__name__)

        async def preview_async(text: str | bytes) -> str:
            if isinstance(spiller, Client):
                return await asyncio.to_thread(preview, text)
            return (await spiller.spill(text, name=label, max_output_size=max_output_size)).preview

        def preview(text: str | bytes) -> str:
            assert isinstance(spiller, Client)
            return spiller.spill(text, name=label, max_output_size=max_output_size).preview

        @functools.wraps(tool)
        async def call_async(*args: Any, **kwargs: Any) -> Any:
            result = await tool(*args, **kwargs)
            text = _text_if_over(result, max_output_size)
            return result if text is None else await preview_async(text)

        @functools.wraps(tool)
        def call(*args: Any, **kwargs: Any) -> Any:
            result = tool(*args, **kwargs)
            text = _text_if_over(result, max_output_size)
            return result if text is None else preview(text)

        if inspect.iscoroutinefunction(tool):
            return call_async
        if isinstance(spiller, AsyncClient):
            raise TypeError(f"{label} is a plain function, so it needs a Client")
        return call

    return decorate


def _text_if_over(result: object, budget: int) -> str | bytes | None:
    if isinstance(result, bytes):
        return result if len(result) > budget else None
    if _size(_as_text(result, indent=None)) <= budget:
        return None
    return _as_text(result, indent=2)  # a value on each line, for grep


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _as_text(result: object, indent: int | None) -> str:
    if isinstance(result, str):
        return result
    try:
        return json.dumps(result, ensure_ascii=False, indent=indent, default=_as_json)
    except (TypeError, ValueError):  # a key that JSON cannot hold, or a cycle
        return str(result)


def _as_json(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    dump = getattr(value, "model_dump", None)  # pydantic's
    return dump() if dump else str(value)
