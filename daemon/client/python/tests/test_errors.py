import pytest
from rig import DOCUMENT

import spillway
from spillway import Client
from spillway.errors import for_code


def test_each_code_has_an_exported_class():
    error = DOCUMENT["components"]["schemas"]["ErrorReply"]["properties"]["error"]
    for code in error["properties"]["code"]["enum"]:
        assert getattr(spillway, for_code(code).__name__).code == code


@pytest.mark.parametrize(
    ("attempt", "error", "cause"),
    [
        (lambda: Client().run("true", cwd="missing"), spillway.InvalidBodyError, "missing"),
        (lambda: Client().spill("", max_output_size=-1), spillway.InvalidBodyError, "negative"),
        (lambda: Client(token="wrong").logs.read("last"), spillway.UnauthenticatedError, "token"),
        (lambda: Client(binary="absent").run("true"), spillway.BinaryNotFoundError, "absent"),
        (
            lambda: Client(socket="none", token="x").logs.read("last"),
            spillway.UnavailableError,
            "none",
        ),
        (lambda: Client(subject=""), ValueError, "subject"),
        (lambda: Client(subjet="ann"), TypeError, "subjet"),
    ],
)
def test_error_names_its_cause(attempt, error, cause):
    with pytest.raises(error, match=cause):
        attempt()
