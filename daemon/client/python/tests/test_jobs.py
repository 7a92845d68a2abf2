from pathlib import Path

import pytest
from rig import cli, losing_one_reply

import spillway
from spillway import Client


def test_job_takes_input_and_signals(s):
    line = 'trap "exit 4" INT; read -p "name? " n; echo "hi $n"; sleep 600'
    job = s.run(line, tty=True, until="name")
    assert "hi Ann" in s.jobs.send(job, "Ann", until="hi").stdout
    assert "hi Ann" in s.jobs.screen("last").screen
    assert [listed.job_id for listed in s.jobs.list()] == [job.job_id]
    s.jobs.signal(job, "INT")
    assert s.jobs.wait(job).exit_code == 4
    with pytest.raises(spillway.ConflictError):
        s.jobs.send(job, "late")


def test_job_is_followed_across_a_restart(s):
    line = r"echo one; until [ -e go ]; do sleep .02; done; printf 'two\302\205\n'; exit 5"
    pieces = s.jobs.follow(s.run(line, wait=0))
    assert next(pieces).stdout == "one\n"
    cli("stop")
    Path("go").touch()
    rest = list(pieces)
    assert ("".join(piece.stdout for piece in rest), rest[-1].exit_code) == ("two\x85\n", 5)


def test_command_that_ended_at_once_is_followed_all_the_same(s):
    ended = s.run("echo quick; exit 3", wait=60)
    assert [piece.stdout for piece in s.jobs.follow(ended)] == ["quick\n"]
    assert (s.jobs.wait(ended).stdout, s.jobs.kill(ended).exit_code) == ("", 3)


def test_input_whose_reply_is_lost_is_not_sent_again(s, home):
    job = s.run("cat", input=True, wait=0)
    with losing_one_reply(home, "/send") as proxy, pytest.raises(spillway.UnavailableError):
        Client(**proxy).jobs.send(job, "once", until="once")
    assert s.jobs.kill(job).stdout == "once\n"


def test_wait_whose_reply_is_lost_skips_no_output(s, home):
    job = s.run("echo important; sleep 600", until="important")
    with losing_one_reply(home, "/wait") as proxy, pytest.raises(spillway.UnavailableError):
        Client(**proxy).jobs.wait(job, wait=0)
    with losing_one_reply(home, "/wait") as proxy:
        assert Client(**proxy).jobs.wait(job, wait=0, offset=0).stdout == "important\n"
    s.jobs.kill(job)
