import os
import re
from pathlib import Path

import pytest

from spillway.praisonai import execute_command, grep, read_file


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("echo a; echo b > f", "a; echo b > f"),
        ("'echo quoted'", "quoted"),
        ("\"echo 'a  b'\"", "a  b"),
        ("echo $OURS ${THEIRS}x $UNSET $(id) *", "1 2 2x $UNSET $(id) *"),
        ("printenv OURS THEIRS", "1 2\n2"),
        ("echo ~/x a~", "HOME/x a~"),
    ],
)
def test_there_is_no_shell(command, printed, monkeypatch):
    monkeypatch.setenv("OURS", "1 2")
    reply = execute_command(command, cwd="", env={"THEIRS": "2"})
    assert reply["stdout"] == printed.replace("HOME", os.environ["HOME"]) + "\n"
    assert reply.keys() == {"stdout", "stderr", "exit_code", "success", "execution_time"}
    assert os.listdir() == []


@pytest.mark.parametrize("cwd", ["~", "$HOME"])
def test_cwd_is_expanded(cwd):
    assert execute_command("pwd", cwd=cwd)["stdout"] == os.path.realpath(Path.home()) + "\n"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"command": "touch ~/ran", "cwd": "missing"}, "missing"),
        ({"command": "no-such-program"}, "no-such-program"),
        ({"command": "sleep 600", "timeout": 0.1}, "timed out"),
        ({"command": "echo 'open"}, "quotation"),
        ({"command": 5}, "int"),
        ({"command": "true", "env": "A=1"}, "mapping"),
    ],
)
def test_failure_is_a_result(arguments, reason):
    reply = execute_command(**arguments)
    assert (reply["exit_code"], reply["success"]) == (-1, False)
    assert reason in reply["stderr"]
    assert not (Path.home() / "ran").exists()


@pytest.mark.parametrize("command", ["", "  ", "''"])
def test_empty_command(command):
    reply = execute_command(command)
    assert (reply["error"], reply["exit_code"]) == ("Empty command", 1)


def test_pointer_in_the_output_folder_opens(monkeypatch):
    monkeypatch.setenv("PRAISONAI_TOOL_OUTPUT_DIR", "saved")
    pointer = execute_command("seq 9000", cwd="/")["stdout_artifact"]
    assert Path(pointer).parent == Path.cwd() / "saved"
    assert read_file(pointer, offset=400, limit=2) == "   400\t400\n   401\t401"
    last, following = re.search(r"(\d+)\n\[.*offset=(\d+)]$", read_file(pointer)).groups()
    assert int(following) == int(last) + 1
    assert grep("^8999$", pointer) == "8999:8999"
    assert grep("absent", pointer) == "No matches found."


def test_arguments_of_the_wrong_type_are_understood():
    reply = execute_command(
        "seq $N", env={"N": 9000}, timeout="30", max_output_size=None, spill="true"
    )
    assert grep("^9000$", reply["stdout_artifact"], case_insensitive="false") == "9000:9000"
    assert read_file(reply["stdout_artifact"], offset="9001") == "[there is no line 9001]"


def test_no_other_file_opens():
    Path("stdout_aaaaaaaa.txt").write_text("private")
    for path in ["/etc/passwd", os.path.abspath("stdout_aaaaaaaa.txt")]:
        assert read_file(path).startswith("Error")
        assert grep(".", path).startswith("Error")
