import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from rig import cli, losing_one_reply

from spillway import ArtifactConflictError, Client, InvalidArtifactError, NotFoundError


def test_by_name_or_id_with_a_version_check(s):
    first = s.artifacts.put("plan.md", "1. reproduce", kind="state")
    assert s.artifacts.get("plan.md").text == "1. reproduce"
    second = s.artifacts.put("plan.md", b"\0\xff")
    assert (second.id, second.kind) == (first.id, "state")
    assert s.artifacts.get(id=first.id).content == b"\0\xff"
    with pytest.raises(ArtifactConflictError):
        s.artifacts.put("plan.md", "stale", expected_version=first.version)
    with pytest.raises(ArtifactConflictError):
        s.artifacts.delete("plan.md", expected_version=first.version)
    s.artifacts.put("renamed", "", id=first.id, expected_version=second.version)
    s.artifacts.delete("renamed")
    with pytest.raises(NotFoundError, match="renamed"):
        s.artifacts.get("renamed")
    with pytest.raises(ArtifactConflictError):
        s.artifacts.put("again", "", id=first.id)


def test_another_subjects_is_out_of_reach(s):
    theirs = s.with_options(subject="other").artifacts.put("private", "x")
    with pytest.raises(NotFoundError):
        s.artifacts.delete(id=theirs.id)
    with pytest.raises(ArtifactConflictError):
        s.artifacts.put("mine", "y", id=theirs.id)


def test_writers_of_one_name_make_one_artifact_and_a_list_has_every_page(s):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda i: s.artifacts.put("same", str(i)), range(6)))
        list(threads.map(lambda i: s.artifacts.put(f"n{i}", "", id=str(uuid.uuid4())), range(101)))
    assert len(list(s.artifacts.list("same"))) == 1
    assert len(list(s.artifacts.list())) == 102


def test_writes_whose_replies_are_lost_are_made_once(home):
    reader = Client(subject="lossy").artifacts
    with losing_one_reply(home, "/put") as proxy:
        created = Client(subject="lossy", **proxy).artifacts.put("plan", "1")
    assert list(reader.list()) == [created]
    with losing_one_reply(home, "/put") as proxy:
        writer = Client(subject="lossy", **proxy).artifacts
        updated = writer.put("plan", "2", expected_version=created.version)
    assert list(reader.list()) == [updated]
    with losing_one_reply(home, "/delete") as proxy:
        Client(subject="lossy", **proxy).artifacts.delete("plan")
    assert list(reader.list()) == []


def test_stopped_daemon_is_started_again(s):
    s.artifacts.put("plan", "kept")
    cli("stop")
    assert s.artifacts.get("plan").content == b"kept"


def test_too_much_content_is_refused_by_its_limit(s):
    with pytest.raises(InvalidArtifactError, match="1 MiB"):
        s.artifacts.put("big", bytes(1_200_000))
