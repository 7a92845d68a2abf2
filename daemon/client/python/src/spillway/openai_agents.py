"""Spillway as the shell tool of OpenAI's Agents SDK.

>>> agent = Agent(name="Coder", tools=[ShellTool(executor=SpillwayShell())])
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike

from agents import ShellCallOutcome, ShellCommandOutput, ShellCommandRequest, ShellResult

from .client import AsyncClient
from .errors import InvalidBodyError
from .tools import DEFAULT_BUDGET


@dataclass(frozen=True)
class SpillwayShell:
    """Runs a shell call's commands in turn, and stops at one that times out."""

    client: AsyncClient = field(default_factory=AsyncClient)
    _: KW_ONLY
    cwd: str | PathLike[str] | None = None
    env: Mapping[str, str] | None = field(default=None, repr=False)
    timeout: float = 120
    """Seconds for each command, unless the model gives a timeout."""
    max_output_size: int = DEFAULT_BUDGET
    """Bytes of each stream. The model may ask for less, and not for more."""

    def __post_init__(self) -> None:
        if not isinstance(self.client, AsyncClient):
            raise TypeError("the shell tool needs an AsyncClient")

    async def __call__(self, request: ShellCommandRequest) -> ShellResult:
        action = request.data.action
        timeout = action.timeout_ms / 1000 if action.timeout_ms else self.timeout
        room = action.max_output_length
        outputs: list[ShellCommandOutput] = []
        for command in action.commands:
            share = None if room is None else room // (len(action.commands) - len(outputs))
            output = await self._run(command, timeout, share)
            outputs.append(output)
            if room is not None:
                room -= len(output.stdout) + len(output.stderr)
            if output.status == "timeout":
                break
        return ShellResult(output=outputs, max_output_length=action.max_output_length)

    async def _run(self, command: str, timeout: float, share: int | None) -> ShellCommandOutput:
        # The SDK cuts a call's output at the model's limit, which would take off the pointers.
        budget, shared = self.max_output_size, False
        if share is not None and share < 2 * budget:
            budget, shared = max(1, min(share, budget)), True
        try:
            result = await self.client.run(
                command,
                cwd=self.cwd,
                env=self.env,
                timeout=timeout,
                max_output_size=budget,
                shared_budget=shared,
            )
        except InvalidBodyError as error:  # raising would lose the earlier commands' output
            refused = ShellCallOutcome("exit", 125)
            return ShellCommandOutput("", f"spillway: {error}\n", refused, command)
        if result.timed_out:
            outcome = ShellCallOutcome("timeout")
        else:
            outcome = ShellCallOutcome("exit", result.status)
        return ShellCommandOutput(result.stdout, result.stderr, outcome, command)
