import contextlib
import json
import re
import socket
import socketserver
import subprocess
import threading
import time
from pathlib import Path

import jsonschema

DOCUMENT = json.loads((Path(__file__).parents[4] / "docs/openapi.json").read_text())
FLOOD = "seq 9000; echo 'error: the needle'; seq 9000; exit 2"
SLEEPER = "sleep 600 & echo $! > new; mv new pid; wait"


def check_against_document(path, direction, body):
    operation = DOCUMENT["paths"][path]["post"]
    part = operation["requestBody"] if direction == "request" else operation["responses"]["200"]
    name = part["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
    jsonschema.Draft202012Validator(DOCUMENT["components"]["schemas"][name]).validate(body)


def cli(*args):
    return subprocess.run(["spillway", *args], check=True, capture_output=True, text=True).stdout


def pointer_in(preview):
    return re.search(r"Full output saved to: (\S+)", preview)[1]


def await_sleeper():
    deadline = time.monotonic() + 60
    while not Path("pid").exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def sleeper_lives():
    return Path("/proc", Path("pid").read_text().strip()).exists()


@contextlib.contextmanager
def losing_one_reply(home, route):
    """Yield a client's options for a proxy that loses the daemon's first reply on a route."""
    address, lost = json.loads(cli("start", "--json")), threading.Event()

    class Relay(socketserver.StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n"))
            body = self.rfile.read(int(re.search(rb"Content-Length: (\d+)", head)[1]))
            with socket.socket(socket.AF_UNIX) as daemon:
                daemon.connect(address["socket"])
                daemon.sendall(head + b"Connection: close\r\n\r\n" + body)
                reply = b"".join(iter(lambda: daemon.recv(65536), b""))
            if route.encode() in head and not lost.is_set():
                lost.set()
            else:
                self.wfile.write(reply)

    path = Path(home, "proxy")
    with socketserver.UnixStreamServer(str(path), Relay) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield {"socket": path, "token": Path(address["token_file"]).read_text()}
        finally:
            proxy.shutdown()
            path.unlink()
    assert lost.is_set()
