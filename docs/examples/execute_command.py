"""PraisonAI's execute_command, run by a Spillway daemon."""

import json
import os
import socket
import sys
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

DEFAULT_DIR = Path.home() / ".local/state/spillway"


def execute_command(
    command: str,
    cwd: str | None = None,
    timeout: int = 30,
    env: dict[str, str] | None = None,
    max_output_size: int = 10000,
    spill: bool = True,
    spill_dir: str | None = None,
) -> dict[str, Any]:
    """Run a shell line. Big output comes back as a preview and a path."""
    request = json.dumps(locals())  # the parameters are the API's fields
    data = Path(os.environ.get("SPILLWAY_DATA_DIR", DEFAULT_DIR))
    token = (data / "owner.token").read_text().strip()
    address = json.loads((data / "daemon.json").read_text())["socket"]
    daemon = HTTPConnection("localhost")
    with socket.socket(socket.AF_UNIX) as daemon.sock:
        daemon.sock.connect(address)
        headers = {"Authorization": f"Bearer {token}"}
        daemon.request("POST", "/v1/exec", request, headers)
        response = daemon.getresponse()
        reply: dict[str, Any] = json.load(response)
    if response.status != 200:
        raise RuntimeError(reply["error"]["message"])
    return reply


if __name__ == "__main__":
    print(json.dumps(execute_command(sys.argv[1])))
