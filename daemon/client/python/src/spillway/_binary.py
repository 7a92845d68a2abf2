"""Runs the `spillway` binary, in this process's directory, environment and sandbox."""

import json
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._backends import Backend
from .errors import (
    BinaryNotFoundError,
    CommandCancelledError,
    InternalError,
    InvalidBodyError,
    SpillwayError,
)

_BUNDLED = Path(__file__).with_name("bin") / "spillway"


def default_binary() -> str:
    """Return the binary that a wheel carries, or else the name to look for on PATH."""
    return str(_BUNDLED) if _BUNDLED.exists() else "spillway"


def flags(**values: object) -> list[str]:
    """Spell keyword arguments as flags, without those that are None."""
    return [
        f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value is not None
    ]


def encode(fields: Mapping[str, object]) -> bytes:
    """Make a request's JSON, without the fields that are None."""
    given = {name: value for name, value in fields.items() if value is not None}
    return json.dumps(given, default=_path_as_text).encode()


def _path_as_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"a request takes text, and not {type(value).__name__}")


@dataclass(frozen=True)
class Binary:
    backend: Backend
    path: str
    daemon_flags: list[str]
    token: str | None = field(repr=False)

    async def call(
        self,
        *args: str,
        stdin: bytes = b"",
        cancel: threading.Event | None = None,
        refusal: type[SpillwayError] = InvalidBodyError,
    ) -> Any:
        """Return the JSON that a subcommand prints, or raise `refusal` with what it says."""
        if cancel and cancel.is_set():
            raise CommandCancelledError("the command was cancelled before it started")
        try:
            ended = await self.backend.execute(
                [self.path, *args, *self.daemon_flags], self._environment(), stdin, cancel
            )
        except (FileNotFoundError, PermissionError) as error:
            raise BinaryNotFoundError(
                f"cannot run {self.path!r} ({error.strerror}): install Spillway's wheel, "
                "put its binary on PATH, or give the client a `binary`"
            ) from error
        if cancel and cancel.is_set() and ended.returncode != 0:
            raise CommandCancelledError("the command was cancelled")
        try:
            return json.loads(ended.stdout)
        except ValueError:
            said = ended.stderr.decode(errors="replace").strip()
        if said.startswith("spillway: "):
            raise refusal(said.removeprefix("spillway: "))
        raise InternalError(f"{self.path} gave no reply, and status {ended.returncode}. {said}")

    def _environment(self) -> Mapping[str, str]:
        if self.token is None:
            return os.environ
        # As a flag, the token would show in the list of processes.
        environment = {**os.environ, "SPILLWAY_TOKEN": self.token}
        environment.pop("SPILLWAY_TOKEN_FILE", None)
        return environment
