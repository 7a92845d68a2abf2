"""Gives the tests a throw-away home with its own daemon, and checks what is sent and received
against docs/openapi.json."""

import json
import os
import subprocess
import tempfile
import uuid

import pytest
from rig import check_against_document

from spillway import Client
from spillway._binary import Binary, encode
from spillway._daemon import Daemon


@pytest.fixture(scope="session", autouse=True)
def home():
    with tempfile.TemporaryDirectory(prefix="sw-") as home, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("SPILLWAY_", "PRAISONAI_"))]:
            patch.delenv(name)
        for name in ["HOME", "XDG_RUNTIME_DIR", "TMPDIR"]:
            os.mkdir(f"{home}/{name[0]}")
            patch.setenv(name, f"{home}/{name[0]}")
        yield home
        subprocess.run(["spillway", "stop"], check=True)


@pytest.fixture(autouse=True)
def exchanged(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    exchanged = []
    send, call, execute = Daemon.send, Daemon.call, Binary.call

    def note_request(self, path, fields, timeout):
        exchanged.append((path, "request", json.loads(encode(fields))))
        return send(self, path, fields, timeout)

    async def note_reply(self, path, *args, **options):
        exchanged.append((path, "reply", reply := await call(self, path, *args, **options)))
        return reply

    async def note_run(self, *args, **options):
        reply = await execute(self, *args, **options)
        if "--request" in args:
            exchanged.append(("/v1/exec", "request", json.loads(options["stdin"])))
            exchanged.append(("/v1/exec", "reply", reply))
        return reply

    monkeypatch.setattr(Daemon, "send", note_request)
    monkeypatch.setattr(Daemon, "call", note_reply)
    monkeypatch.setattr(Binary, "call", note_run)
    yield exchanged
    for message in exchanged:
        check_against_document(*message)


@pytest.fixture
def s():
    return Client(subject=str(uuid.uuid4()))
