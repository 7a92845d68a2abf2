"""Makes the plain client of the asyncio one, so that each operation is written once.

An operation awaits nothing but its backend. `BlockingBackend` blocks where the other would
suspend, so with it a coroutine runs to its end in one step, and needs no event loop.
"""

import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Concatenate, Generic, ParamSpec, TypeVar, cast

Inner = TypeVar("Inner")
T = TypeVar("T")
P = ParamSpec("P")


class Blocking(Generic[Inner]):
    """The base of a plain class, which holds its asyncio counterpart."""

    def __init__(self, inner: Inner) -> None:
        self._inner = inner


def finish(operation: Awaitable[T]) -> T:
    """Run an operation that never suspends."""
    try:
        next(operation.__await__())
    except StopIteration as done:
        return cast(T, done.value)
    raise AssertionError("a blocking operation has suspended")


def blocking(
    method: Callable[Concatenate[Inner, P], Awaitable[T]],
) -> Callable[Concatenate[Blocking[Inner], P], T]:
    """Turn a coroutine method into a plain one."""

    @functools.wraps(method)
    def call(self: Blocking[Inner], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return finish(method(self._inner, *args, **kwargs))

    return call


def blocking_generator(
    method: Callable[Concatenate[Inner, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Blocking[Inner], P], Generator[T, None, None]]:
    """Turn an asynchronous generator method into a plain one."""

    @functools.wraps(method)
    def call(
        self: Blocking[Inner], /, *args: P.args, **kwargs: P.kwargs
    ) -> Generator[T, None, None]:
        items = method(self._inner, *args, **kwargs)
        try:
            while True:
                yield finish(anext(items))
        except StopAsyncIteration:
            return
        finally:
            finish(items.aclose())

    return call
