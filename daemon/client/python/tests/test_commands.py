import asyncio
import os
import signal
import threading
from pathlib import Path

import pytest
from rig import FLOOD, SLEEPER, await_sleeper, cli, sleeper_lives

import spillway
from spillway import AsyncClient, Client


def test_command_has_the_callers_directory_and_environment(s, monkeypatch, exchanged):
    monkeypatch.setenv("FROM_CALLER", "inherited")
    result = s.run("pwd -P; echo $FROM_CALLER $HOME; cat; exit 3", env={"HOME": "/x"}, stdin="é")
    assert result.stdout == f"{os.getcwd()}\ninherited /x\né"
    assert (result.exit_code, result.success) == (3, False)
    assert exchanged[0][0] == "/v1/exec"


def test_arguments_get_no_shell(s):
    assert s.run(["echo", "a;", Path("$HOME")]).stdout == "a; $HOME\n"
    assert s.run(["no-such-program"]).status == 127


def test_line_may_be_longer_than_one_argument(s):
    assert s.run(f"wc -c <<'E'\n{'x' * 200_000}\nE").stdout == "200001\n"


def test_failure_behind_a_pipe_is_in_the_stages(s):
    result = s.run(f"({FLOOD}) | tail -1")
    assert (result.exit_code, result.stages[0].exit_code, result.stages[0].failed) == (0, 2, True)


def test_big_output_is_saved_read_searched_and_listed(s):
    result = s.run(FLOOD)
    log = result.stdout_artifact
    assert "error: the needle" in result.stdout
    assert s.logs.grep("NEEDLE", log, ignore_case=True).text == "9001:error: the needle\n"
    assert s.logs.read("last", tail=2).text == "8999\n9000\n"
    pages = [s.logs.read(log, bytes="0-")]
    while pages[-1].next:
        pages.append(s.logs.read(log, bytes=pages[-1].next.bytes))
    assert "".join(page.text for page in pages) == Path(log).read_text()
    first = s.logs.grep("^900.$", "all", max_matches=1)
    assert first.text.endswith("9000:9000\n")
    assert s.logs.grep("^900.$", "all", start=first.next).text.endswith("18001:9000\n")
    [run] = s.history(failed=True, cwd=".")
    assert (run.command, run.logs[0].path, run.started_at.tzname()) == (FLOOD, log, "UTC")
    with pytest.raises(spillway.NotFoundError, match="small"):
        s.logs.grep("needle", s.run("echo small").stdout_artifact)
    s.logs.delete(Path(log))
    assert list(s.logs.list()) == []


def test_subjects_and_sessions_keep_logs_apart(s):
    log = s.run(FLOOD).stdout_artifact
    with pytest.raises(spillway.NotFoundError):
        s.with_options(subject="other").logs.read(log)
    with pytest.raises(spillway.NotFoundError):
        Client().logs.read("last")


def test_event_cancels_a_command(s):
    cancel = threading.Event()
    threading.Thread(target=lambda: await_sleeper() or cancel.set()).start()
    with pytest.raises(spillway.CommandCancelledError):
        s.run(SLEEPER, cancel=cancel)
    assert not sleeper_lives()


def test_keyboard_interrupt_stops_a_command(s):
    main = threading.get_ident()
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(
        target=lambda: await_sleeper() or signal.pthread_kill(main, signal.SIGINT)
    ).start()
    with pytest.raises(KeyboardInterrupt):
        s.run(SLEEPER)
    signal.signal(signal.SIGINT, usual)
    assert not sleeper_lives()


def test_cancelled_task_stops_its_command():
    async def main():
        task = asyncio.create_task(AsyncClient().run("trap '' TERM; " + SLEEPER))
        await asyncio.to_thread(await_sleeper)
        task.cancel()
        await asyncio.sleep(0.05)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not sleeper_lives()

    asyncio.run(main())


def test_async_client_outlives_its_event_loop():
    s = AsyncClient(subject="async")

    async def main(name):
        job, _ = await asyncio.gather(s.run("seq 3", wait=0), s.artifacts.put(name, bytes(250_000)))
        assert "".join([piece.stdout async for piece in s.jobs.follow(job)]) == "1\n2\n3\n"
        return sorted([artifact.name async for artifact in s.artifacts.list()])

    assert [asyncio.run(main(name)) for name in "ab"] == [["a"], ["a", "b"]]


def test_plain_client_works_inside_an_event_loop(s):
    async def main():
        s.artifacts.put("plan", "x")
        return [artifact.name for artifact in s.artifacts.list()]

    assert asyncio.run(main()) == ["plan"]


def test_socket_and_token_make_a_group_client(s, home):
    token = s.request("/v1/credentials/issue", {"access": "agent"})["token"]
    guest = Client(socket=cli("start").strip(), token=token, data_dir=f"{home}/guest")
    assert guest.run('echo "${SPILLWAY_TOKEN-unset}"').stdout == "unset\n"
    guest.run(FLOOD)
    assert guest.logs.grep("needle", "last").matches == 1
    with pytest.raises(spillway.ForbiddenError):
        guest.request("/v1/projects/list")
