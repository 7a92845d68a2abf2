"""Small durable files and checkpoints, by name or by id."""

import base64
import contextlib
import uuid
from collections.abc import AsyncGenerator

from ._blocking import Blocking, blocking, blocking_generator
from ._context import Context
from ._decode import decode
from .errors import ArtifactConflictError, NotFoundError
from .models import Artifact, ArtifactWithContent, Kind

_DEFAULT_SUBJECT = "local"
# How often a write with no expected version starts over because another writer came first.
_TRIES = 100


class AsyncArtifacts:
    """The `artifacts` of an `AsyncClient`."""

    def __init__(self, context: Context) -> None:
        self._daemon = context.daemon
        self._subject = context.subject
        self._owner = context.subject or _DEFAULT_SUBJECT

    async def put(
        self,
        name: str,
        content: bytes | str,
        *,
        kind: Kind | None = None,
        id: str | None = None,
        expected_version: str | None = None,
    ) -> Artifact:
        """Create or replace the artifact with this name or, if one is given, this id.

        It is on disk when the call returns. A new one is a "file" unless `kind` says "state".
        With `expected_version`, it is replaced only if it is at that version.
        """
        data = content.encode() if isinstance(content, str) else content
        fields = {"name": name, "content": base64.b64encode(data).decode()}
        if expected_version is not None:
            current = await self._find(name, id, kind)
            return await self._replace(current, expected_version, kind, fields)
        for _ in range(_TRIES):
            try:
                current = await self._find(name, id, kind)
            except NotFoundError:
                if created := await self._create(id, kind or "file", fields):
                    return created
                continue
            if kind not in (None, current.kind):
                raise ArtifactConflictError(f"artifact {id} is of the kind {current.kind!r}")
            with contextlib.suppress(ArtifactConflictError, NotFoundError):
                return await self._replace(current, current.version, kind, fields)
        raise ArtifactConflictError(f"other writers changed {name!r} {_TRIES} times over")

    async def get(
        self, name: str | None = None, *, kind: Kind | None = None, id: str | None = None
    ) -> ArtifactWithContent:
        """Return the artifact with this name or id. With no `kind`, a file comes before a state."""
        _check_one_of(name, id)
        return await self._get(id if id is not None else (await self._find(name, id, kind)).id)

    async def delete(
        self,
        name: str | None = None,
        *,
        kind: Kind | None = None,
        id: str | None = None,
        expected_version: str | None = None,
    ) -> None:
        """Delete an artifact, named as for `get`, if it is at the `expected_version` or any."""
        _check_one_of(name, id)
        for tries_left in reversed(range(_TRIES)):
            current = await self._find(name, id, kind)
            try:
                version = current.version if expected_version is None else expected_version
                return await self._delete(current.id, version)
            except ArtifactConflictError:
                if expected_version is not None or not tries_left:
                    raise
        return None

    async def list(
        self, prefix: str | None = None, *, kind: Kind | None = None
    ) -> AsyncGenerator[Artifact, None]:
        """Yield the artifacts whose names start with `prefix`, in the order of their ids."""
        query = {"name_prefix": prefix, "kind": kind, "data_subject_id": self._subject}
        async for artifact in self._daemon.pages("/v1/artifacts/list", "artifacts", query):
            yield decode(Artifact, artifact)

    async def _find(self, name: str | None, id: str | None, kind: Kind | None) -> Artifact:
        if id is not None:
            return await self._get(id)
        if not name:
            raise ValueError("an artifact needs a name or an id")
        if kind is None:
            with contextlib.suppress(NotFoundError):
                return await self._find(name, None, "file")
            kind = "state"
        labels = {"data_subject_id": self._owner, "kind": kind, "name": name}
        try:
            return decode(Artifact, await self._daemon.call("/v1/artifacts/find", labels))
        except NotFoundError as error:
            raise NotFoundError(f"{name!r}: {error}") from None

    async def _get(self, id: str) -> ArtifactWithContent:
        request = {"id": id, "data_subject_id": self._subject}
        return decode(ArtifactWithContent, await self._daemon.call("/v1/artifacts/get", request))

    async def _create(self, id: str | None, kind: Kind, fields: dict[str, str]) -> Artifact | None:
        """Return None if another writer has created the name or the id at the same moment."""
        request = {
            **fields,
            "id": id or str(uuid.uuid4()),
            "data_subject_id": self._owner,
            "kind": kind,
            "unique_name": not id,
        }
        try:
            reply = await self._daemon.call("/v1/artifacts/put", request)
        except ArtifactConflictError:
            if id is None:
                return None
            with contextlib.suppress(NotFoundError):
                await self._get(id)
                return None
            raise  # the id was deleted, or is another subject's
        return decode(Artifact, reply)

    async def _replace(
        self, current: Artifact, version: str, kind: Kind | None, fields: dict[str, str]
    ) -> Artifact:
        request = {
            **fields,
            "id": current.id,
            "expected_version": version,
            "data_subject_id": current.data_subject_id,
            "kind": kind or current.kind,
        }
        return decode(Artifact, await self._daemon.call("/v1/artifacts/put", request))

    async def _delete(self, id: str, version: str) -> None:
        # It was just found. If it is gone, that may be by a try of ours whose reply was lost.
        with contextlib.suppress(NotFoundError):
            await self._daemon.call("/v1/artifacts/delete", {"id": id, "expected_version": version})


def _check_one_of(name: str | None, id: str | None) -> None:
    if (name is None) == (id is None):
        raise ValueError("give either a name or an id")


class Artifacts(Blocking[AsyncArtifacts]):
    """The `artifacts` of a `Client`."""

    put = blocking(AsyncArtifacts.put)
    get = blocking(AsyncArtifacts.get)
    delete = blocking(AsyncArtifacts.delete)
    list = blocking_generator(AsyncArtifacts.list)
