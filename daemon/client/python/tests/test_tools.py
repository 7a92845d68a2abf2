import asyncio
import json
from pathlib import Path

from rig import pointer_in

from spillway import spills


def test_only_a_big_result_becomes_a_preview(s):
    @spills(s)
    def rows(count):
        return [{"id": n} for n in range(count)]

    assert rows(1) == [{"id": 0}]
    assert len(json.loads(Path(pointer_in(rows(5000))).read_text())) == 5000
    assert [log.command for log in s.logs.list()] == ["rows"]


def test_async_tool_has_its_own_name_and_budget(s):
    @spills(s, name="web", max_output_size=500)
    async def fetch():
        return "line\n" * 200

    preview = asyncio.run(fetch())
    assert len(preview) <= 500
    assert [(log.command, log.path) for log in s.logs.list()] == [("web", pointer_in(preview))]


def test_spill_records_its_exit_code(s):
    assert s.spill("short", name="probe", exit_code=7).preview == "short"
    assert [(run.command, run.exit_code) for run in s.history(failed=True)] == [("probe", 7)]
