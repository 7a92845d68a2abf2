"""Commands that go on after their reply. A job is named by a `Result`, an id, or "last"."""

import dataclasses
import json
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import TypeGuard

from ._blocking import Blocking, blocking, blocking_generator
from ._context import Context
from ._daemon import PATIENCE, Repeat
from ._decode import decode
from .errors import ConflictError, SpillwayError, UnavailableError
from .models import Job, Result, Screen


class AsyncJobs:
    """The `jobs` of an `AsyncClient`. A reply has the output that is new to its session."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._daemon = context.daemon

    async def wait(
        self,
        job: Result | str,
        *,
        until: str | None = None,
        wait: float | None = None,
        offset: int | None = None,
        max_output_size: int | None = None,
    ) -> Result:
        """Wait until the command ends, a line matches `until`, or `wait` (30) seconds have passed.

        With the `offset` of an earlier reply, the output is all that came after that reply.
        """
        if _ended_at_once(job):
            return _without_output(job)
        fields = {"until": until, "offset": offset, "max_output_size": max_output_size}
        # A lost reply has moved the session's place, so another try would skip its output.
        repeat = Repeat.UNLESS_LOST if offset is None else Repeat.ALWAYS
        return await self._call("wait", job, fields, wait, repeat)

    async def send(
        self,
        job: Result | str,
        text: str | None = None,
        *,
        keys: Sequence[str] = (),
        newline: bool = True,
        eof: bool = False,
        until: str | None = None,
        wait: float | None = None,
        max_output_size: int | None = None,
    ) -> Result:
        """Write a line, or keys such as "ctrl-c", to a job that was run with `tty` or `input`.

        It answers once the job has gone quiet, or once a line matches `until`.
        """
        fields = {
            "text": text,
            "keys": [keys] if isinstance(keys, str) else [*keys],
            "no_newline": not newline,
            "eof": eof,
            "until": until,
            "max_output_size": max_output_size,
        }
        return await self._call("send", job, fields, wait, Repeat.NEVER)

    async def signal(
        self,
        job: Result | str,
        signal: str | int,
        *,
        until: str | None = None,
        wait: float | None = None,
        max_output_size: int | None = None,
    ) -> Result:
        """Send a signal such as "INT", and answer as `send` does."""
        fields = {"signal": str(signal), "until": until, "max_output_size": max_output_size}
        return await self._call("signal", job, fields, wait, Repeat.NEVER)

    async def kill(self, job: Result | str, *, max_output_size: int | None = None) -> Result:
        """Stop all of a job's processes."""
        if _ended_at_once(job):
            return _without_output(job)
        fields = {"max_output_size": max_output_size}
        return await self._call("kill", job, fields, None, Repeat.UNLESS_LOST)

    async def screen(self, job: Result | str) -> Screen:
        """Return what the job's terminal shows now."""
        return decode(Screen, await self._daemon.call("/v1/jobs/screen", self._name(job)))

    async def follow(self, job: Result | str, *, offset: int = 0) -> AsyncGenerator[Result, None]:
        """Yield all the output as it comes, with no budget, and across a restart of the daemon.

        The last piece is not `running`, and has the job's status. For a command that never became
        a job, that is its result, which may be a preview.
        """
        if _ended_at_once(job):
            yield job
            return
        pauses = self._daemon.pauses()
        while True:
            body = self._daemon.send("/v1/jobs/follow", {**self._name(job), "offset": offset}, None)
            try:
                async with aclosing(body), aclosing(_lines(body)) as lines:
                    async for line in lines:
                        piece = decode(Result, json.loads(line))
                        yield piece
                        if not piece.running:
                            return
                        job, offset, pauses = piece, piece.offset or offset, self._daemon.pauses()
                raise UnavailableError("the job's output stopped short")
            except SpillwayError as error:
                await self._daemon.pause_or_raise(error, pauses)

    async def list(self) -> list[Job]:
        """Return the jobs that run or still have a log, this session's first."""
        reply = await self._daemon.call("/v1/jobs/list", self._context.caller)
        return [decode(Job, job) for job in reply["jobs"] or []]

    def _name(self, job: Result | str) -> dict[str, str | None]:
        job_id = job.job_id if isinstance(job, Result) else job
        if job_id is None:
            raise ConflictError("this command ended with its reply, so it is no job")
        return {**self._context.caller, "job_id": job_id}

    async def _call(
        self,
        action: str,
        job: Result | str,
        fields: Mapping[str, object],
        wait: float | None,
        repeat: Repeat,
    ) -> Result:
        reply = await self._daemon.call(
            f"/v1/jobs/{action}",
            {**self._name(job), **fields, "wait": wait},
            repeat=repeat,
            timeout=PATIENCE + max(0, wait or 0),
        )
        return decode(Result, reply)


def _ended_at_once(job: Result | str) -> TypeGuard[Result]:
    """Report whether a command ended with its reply, and so never became a job."""
    return isinstance(job, Result) and job.job_id is None


def _without_output(result: Result) -> Result:
    return dataclasses.replace(result, stdout="", stderr="")


async def _lines(body: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
    # httpx's own would also split at U+0085, which JSON does not escape.
    rest = b""
    async for part in body:
        *lines, rest = (rest + part).split(b"\n")
        for line in lines:
            yield line


class Jobs(Blocking[AsyncJobs]):
    """The `jobs` of a `Client`."""

    wait = blocking(AsyncJobs.wait)
    send = blocking(AsyncJobs.send)
    signal = blocking(AsyncJobs.signal)
    kill = blocking(AsyncJobs.kill)
    screen = blocking(AsyncJobs.screen)
    follow = blocking_generator(AsyncJobs.follow)
    list = blocking(AsyncJobs.list)
