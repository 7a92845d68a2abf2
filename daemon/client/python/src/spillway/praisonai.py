"""PraisonAI's `execute_command`, and a `read_file` and a `grep` that open its pointers.

>>> agent = Agent(instructions="Fix the build.", tools=[execute_command, read_file, grep])

PraisonAI shows the model each function's docstring, and asks for approval by its name.
"""

import dataclasses
import os
import re
import secrets
import shlex
from collections.abc import Mapping
from typing import Any

from .client import Client
from .errors import SpillwayError

_DIR_VARIABLE = "PRAISONAI_TOOL_OUTPUT_DIR"
_SESSION = f"praisonai-{secrets.token_hex(6)}"


def execute_command(
    command: str,
    cwd: str | None = None,
    timeout: int = 30,
    env: dict[str, str] | None = None,
    max_output_size: int = 10000,
    spill: bool = True,
    spill_dir: str | None = None,
) -> dict[str, Any]:
    """Run a program, with no shell: pipes, `;` and redirections are only arguments.

    Output that is too big comes back as a preview and a path, for read_file and grep.

    Args:
        command: The program and its arguments
        cwd: The directory to run in
        timeout: Seconds after which the program is stopped
        env: Variables to add to the environment
        max_output_size: Bytes to return of each stream
        spill: Whether to save output that is too big
        spill_dir: A directory to save it in
    """
    try:
        env = {name: str(value) for name, value in {**(env or {})}.items()}
        variables = {**os.environ, **env}
        argv = [_expand(word, variables) for word in shlex.split(_unquote(command or ""))]
        if not argv:
            return {**_failure(""), "error": "Empty command", "exit_code": 1}
        # Both are relative to this process's directory, and not to the command's.
        folder = spill_dir or os.environ.get(_DIR_VARIABLE)
        result = _client().run(
            argv,
            cwd=_expand(cwd, variables) if cwd else None,
            env=env,
            timeout=None if timeout is None else float(timeout) or 30,
            max_output_size=int(max_output_size or 10000),
            spill=_is_true(spill, default=True),
            spill_dir=folder and os.path.abspath(os.path.expanduser(folder)),
        )
    except Exception as error:  # the arguments are a model's, and it must hear what was wrong
        return _failure(f"Error executing command: {error}")
    reply = dataclasses.asdict(result)
    always = ["stdout", "stderr", "exit_code", "success", "execution_time"]
    if_set = ["stdout_artifact", "stderr_artifact", "timed_out", "error"]
    return {name: reply[name] for name in always + if_set if name in always or reply[name]}


def read_file(
    filepath: str,
    encoding: str = "utf-8",
    offset: int | None = None,
    limit: int | None = None,
    line_numbers: bool = True,
) -> str:
    """Read part of the output that execute_command saved. No other file can be read.

    Args:
        filepath: The path that execute_command gave
        encoding: Not used, since saved output is read as UTF-8
        offset: The first line to read, counted from 1
        limit: How many lines to read
        line_numbers: Whether to number the lines
    """
    try:
        first = max(1, int(offset or 1))
        last = first + int(limit) - 1 if limit else ""
        excerpt = _client().logs.read(filepath, lines=f"{first}-{last}")
    except (SpillwayError, ValueError, TypeError) as error:
        return f"Error reading file {filepath}: {error}"
    lines = excerpt.text.removesuffix("\n").split("\n") if excerpt.text else []
    following = first + len(lines)
    if not lines:
        return f"[there is no line {first}]"
    if _is_true(line_numbers, default=True):
        lines = [f"{number:6}\t{line}" for number, line in enumerate(lines, first)]
    if excerpt.next:
        cut = "that line is cut, so search it with grep; " if excerpt.next.bytes else ""
        lines.append(f"[{cut}for more, read from offset={following}]")
    return "\n".join([*filter(None, [excerpt.notice]), *lines])


def grep(
    pattern: str, path: str = "last", case_insensitive: bool = False, max_results: int = 100
) -> str:
    """Search the output that execute_command saved. No other file can be searched.

    Args:
        pattern: A regular expression, in RE2 syntax
        path: The path that execute_command gave; by default the newest
        case_insensitive: Whether to ignore case
        max_results: The most lines to return
    """
    try:
        found = _client().logs.grep(
            pattern,
            path or "last",
            ignore_case=_is_true(case_insensitive, default=False),
            max_matches=int(max_results or 100),
        )
    except (SpillwayError, ValueError, TypeError) as error:
        return f"Error: {error}"
    more = found.next and "[more lines match: narrow the pattern]"
    return (
        "\n".join(filter(None, [found.notice, found.text.rstrip("\n"), more]))
        or "No matches found."
    )


def _client() -> Client:
    return Client(session=os.environ.get("SPILLWAY_SESSION") or _SESSION)


def _is_true(value: object, *, default: bool) -> bool:
    """Read a switch, which a model may send as text."""
    return default if value is None else str(value).lower() not in ("false", "0", "no", "")


def _unquote(command: str) -> str:
    quoted = len(command) >= 2 and command[0] == command[-1] and command[0] in "'\""
    return command[1:-1] if quoted else command


def _expand(word: str, variables: Mapping[str, str]) -> str:
    """Expand `~`, `$NAME` and `${NAME}`. A variable that is not set stays as it is written."""
    return re.sub(
        r"\$(\w+)|\$\{([^}]*)\}",
        lambda found: variables.get(found[1] or found[2], found[0]),
        os.path.expanduser(word),
        flags=re.ASCII,
    )


def _failure(reason: str) -> dict[str, Any]:
    return {"stdout": "", "stderr": reason, "exit_code": -1, "success": False, "execution_time": 0}
