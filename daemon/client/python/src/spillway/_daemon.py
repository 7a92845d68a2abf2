"""Requests to the daemon: finding it, starting it, and trying again where that is safe."""

import enum
import json
import os
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from ._binary import Binary, encode
from .errors import (
    InternalError,
    RateLimitedError,
    SpillwayError,
    UnauthenticatedError,
    UnavailableError,
    for_code,
)

PATIENCE = 60.0
"""Seconds after which a daemon that has not answered counts as frozen."""

_PAUSES = (0.0, 0.1, 0.4, 1.0, 1.0, 2.0, 2.0, 3.0)


class Repeat(enum.Enum):
    """When a request that has reached the daemon may be made again."""

    ALWAYS = enum.auto()
    UNLESS_LOST = enum.auto()
    """Only if the daemon has said that it is unavailable."""
    NEVER = enum.auto()


class _NotSentError(UnavailableError):
    """No daemon took the request, so any request may be made again."""


class _HungUpError(UnavailableError):
    """The reply was lost, so the request may have had all of its effect."""


class _FrozenError(UnavailableError):
    """The daemon took the request and stayed silent, so another try would only wait again."""


def clean_token(text: str) -> str:
    """Strip what an editor puts around a token."""
    token = text.removeprefix("\ufeff").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise UnauthenticatedError("a token is one line of ASCII")
    return token


@dataclass(frozen=True)
class _Address:
    socket: str
    token_file: str | None = None


class Daemon:
    def __init__(self, binary: Binary, socket: str | None, project: str | None) -> None:
        self._binary = binary
        self._project = project
        # A client that was given both needs no binary to find the daemon, and starts none.
        self._fixed = _Address(socket) if socket and binary.token else None
        self._address = self._fixed
        self._has_answered = False

    async def call(
        self,
        path: str,
        fields: Mapping[str, object],
        *,
        repeat: Repeat = Repeat.ALWAYS,
        timeout: float | None = PATIENCE,
    ) -> Any:
        """Make a request, and again if that is safe and may help."""
        pauses = self.pauses()
        while True:
            try:
                parts = [part async for part in self.send(path, fields, timeout)]
                return json.loads(b"".join(parts))
            except SpillwayError as error:
                await self.pause_or_raise(error, pauses, repeat)

    async def pages(
        self, path: str, key: str, fields: Mapping[str, object]
    ) -> AsyncGenerator[Any, None]:
        """Yield the items of a list, and fetch each page when it is needed."""
        after = None
        while True:
            page = await self.call(path, {**fields, "after": after, "limit": 100})
            for item in page[key] or []:
                yield item
            if "next" not in page:
                return
            after = page["next"]["id"]

    @staticmethod
    def pauses() -> Iterator[float]:
        """Return the pauses between one request's tries, which outlast a daemon's restart."""
        return iter(_PAUSES)

    async def pause_or_raise(
        self, error: SpillwayError, pauses: Iterator[float], repeat: Repeat = Repeat.ALWAYS
    ) -> None:
        """Wait before another try, or raise the error if none would be safe or of use."""
        if isinstance(error, _NotSentError):
            try_again = self._has_answered  # a wrong address fails at once
        elif isinstance(error, _HungUpError):
            try_again = repeat is Repeat.ALWAYS
        elif isinstance(error, UnavailableError):
            try_again = repeat is not Repeat.NEVER and not isinstance(error, _FrozenError)
        else:
            try_again = isinstance(error, RateLimitedError)
        pause = next(pauses, None)
        if not try_again or pause is None:
            if isinstance(error, UnavailableError):
                raise UnavailableError(str(error)) from error.__cause__
            raise error
        await self._binary.backend.sleep(pause)

    async def send(
        self, path: str, fields: Mapping[str, object], timeout: float | None
    ) -> AsyncGenerator[bytes, None]:
        """Make one try, and yield the reply's body as it comes."""
        address = self._address = self._address or await self._start()
        request = httpx.Request(
            "POST",
            "http://localhost" + path,
            headers=self._headers(address),
            content=encode(fields),
            extensions={"timeout": httpx.Timeout(timeout).as_dict()},
        )
        try:
            async with aclosing(self._binary.backend.send(address.socket, request)) as body:
                async for part in body:
                    self._has_answered = True
                    yield part
        except httpx.HTTPStatusError as error:
            self._has_answered = True
            raise _refusal(error.response) from None
        except httpx.ConnectError as error:
            self._address = self._fixed
            raise _NotSentError(f"cannot connect to {address.socket}: {error}") from error
        except httpx.TimeoutException as error:
            raise _FrozenError("the daemon does not answer: see `spillway status`") from error
        except httpx.TransportError as error:
            raise _HungUpError("the daemon hung up without an answer") from error

    async def _start(self) -> _Address:
        found = await self._binary.call("start", "--json", refusal=_NotSentError)
        return _Address(found["socket"], found.get("token_file"))

    def _headers(self, address: _Address) -> dict[str, str]:
        # The file is read each time, because a daemon on a new data directory writes a new one.
        try:
            token = Path(address.token_file).read_text("utf-8") if address.token_file else None
        except OSError as error:
            raise UnauthenticatedError(f"cannot read the token: {error}") from error
        token = clean_token(token or self._binary.token or os.environ.get("SPILLWAY_TOKEN", ""))
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        if self._project:
            headers["Spillway-Project"] = self._project
        return headers


def _refusal(response: httpx.Response) -> SpillwayError:
    try:
        error = response.json()["error"]
        return for_code(error["code"])(error["message"])
    except (ValueError, KeyError, TypeError):
        return InternalError(f"the daemon answered with status {response.status_code}")
