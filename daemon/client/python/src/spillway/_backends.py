"""All that the client waits for: processes, HTTP and time, once blocking and once on asyncio.

Each request has a connection of its own, which costs little on a Unix socket. A client therefore
has nothing to close, and may be shared by threads, event loops and forked processes.
"""

import asyncio
import contextlib
import subprocess
import threading
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from subprocess import PIPE, CompletedProcess
from typing import Protocol

import httpx

_CANCEL_POLL = 0.02


class Backend(Protocol):
    async def execute(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        stdin: bytes,
        cancel: threading.Event | None,
    ) -> CompletedProcess[bytes]:
        """Run a program. If interrupted or cancelled, send it TERM and wait for it to end."""

    def send(self, socket: str, request: httpx.Request) -> AsyncGenerator[bytes, None]:
        """Yield the body of a successful reply as it comes, or raise `httpx.HTTPError`."""

    async def sleep(self, seconds: float) -> None: ...


class BlockingBackend:
    async def execute(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        stdin: bytes,
        cancel: threading.Event | None,
    ) -> CompletedProcess[bytes]:
        return _execute(argv, env, stdin, cancel)

    async def send(self, socket: str, request: httpx.Request) -> AsyncGenerator[bytes, None]:
        with (
            httpx.HTTPTransport(uds=socket, verify=False) as transport,  # there is no TLS
            contextlib.closing(transport.handle_request(request)) as response,
        ):
            if response.is_error:
                response.read()
                raise httpx.HTTPStatusError("refused", request=request, response=response)
            for chunk in response.iter_bytes():
                yield chunk

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251


def _execute(
    argv: Sequence[str], env: Mapping[str, str], stdin: bytes, cancel: threading.Event | None
) -> CompletedProcess[bytes]:
    def terminate_when_set(event: threading.Event) -> None:
        while process.returncode is None:
            if event.wait(_CANCEL_POLL):
                process.terminate()
                return

    with subprocess.Popen(argv, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        try:
            if cancel:
                threading.Thread(target=terminate_when_set, args=[cancel], daemon=True).start()
            stdout, stderr = process.communicate(stdin)
        except BaseException:
            process.terminate()
            process.wait()
            raise
    return CompletedProcess(argv, process.returncode, stdout, stderr)


class AsyncioBackend:
    async def execute(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        stdin: bytes,
        cancel: threading.Event | None,
    ) -> CompletedProcess[bytes]:
        process = await asyncio.create_subprocess_exec(
            *argv, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE
        )
        output = asyncio.create_task(process.communicate(stdin))
        try:
            while not output.done() and not (cancel and cancel.is_set()):
                await asyncio.wait([output], timeout=_CANCEL_POLL if cancel else None)
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    process.terminate()
                await _wait_despite_cancellation(output)
        stdout, stderr = await output
        return CompletedProcess(argv, await process.wait(), stdout, stderr)

    async def send(self, socket: str, request: httpx.Request) -> AsyncGenerator[bytes, None]:
        async with (
            httpx.AsyncHTTPTransport(uds=socket, verify=False) as transport,
            contextlib.aclosing(await transport.handle_async_request(request)) as response,
        ):
            if response.is_error:
                await response.aread()
                raise httpx.HTTPStatusError("refused", request=request, response=response)
            async for chunk in response.aiter_bytes():
                yield chunk

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


async def _wait_despite_cancellation(task: asyncio.Task[tuple[bytes, bytes]]) -> None:
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled
