import asyncio
from pathlib import Path

import pytest
from rig import FLOOD, pointer_in

from spillway import spills

agents = pytest.importorskip("agents")
agents.set_tracing_disabled(True)


class ScriptedModel(agents.Model):
    """Makes one tool call for each step, and keeps what it was told of each."""

    def __init__(self, steps):
        self.steps, self.told = steps, []

    async def get_response(self, system_instructions, input, *args, **kwargs):
        from openai.types.responses import ResponseOutputItem
        from pydantic import TypeAdapter

        if "output" in input[-1]:
            self.told.append(input[-1]["output"])
        turn = len(self.told)
        done = {"type": "output_text", "text": "done", "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [done]}
        if turn < len(self.steps):
            item = {**self.steps[turn](self.told), "call_id": str(turn)}
        item = TypeAdapter(ResponseOutputItem).validate_python(
            {**item, "id": str(turn), "status": "completed"}
        )
        return agents.ModelResponse([item], agents.Usage(), None)

    def stream_response(self, *args, **kwargs):
        raise NotImplementedError


def play(tool, *steps):
    model = ScriptedModel(steps)
    agent = agents.Agent(name="Coder", model=model, tools=[tool])
    assert asyncio.run(agents.Runner.run(agent, "Fix it")).final_output == "done"
    return model.told


def shell_call(*commands, **limits):
    return {"type": "shell_call", "action": {"commands": commands, **limits}}


def test_shell_tool_keeps_failures_and_pointers_within_the_models_limit():
    from spillway.openai_agents import SpillwayShell

    failed, searched, timed_out, greedy = play(
        agents.ShellTool(executor=SpillwayShell()),
        lambda _: shell_call("", FLOOD, f"({FLOOD}) >&2", max_output_length=4000),
        lambda told: shell_call(f"grep -n needle {pointer_in(told[0][1]['stdout'])}"),
        lambda _: shell_call("sleep 600", "echo never", timeout_ms=100),
        lambda _: shell_call("seq 20000", max_output_length=1_000_000),
    )
    assert [output["outcome"]["exit_code"] for output in failed] == [125, 2, 2]
    assert "the needle" in failed[2]["stderr"]
    assert failed[2]["stderr"].endswith("9000\n")
    assert "the needle" in Path(pointer_in(failed[2]["stderr"])).read_text()
    assert searched[0]["stdout"] == "9001:error: the needle\n"
    assert [output["outcome"]["type"] for output in timed_out] == ["timeout"]
    assert len(greedy[0]["stdout"]) <= 10_000


def test_decorated_function_is_a_function_tool():
    @agents.function_tool
    @spills()
    def fetch(lines: int) -> str:
        """Fetch a page."""
        return "line\n" * lines

    call = {"type": "function_call", "name": "fetch", "arguments": '{"lines": 9000}'}
    [preview] = play(fetch, lambda _: call)
    assert Path(pointer_in(preview)).read_text() == "line\n" * 9000
