"""What the parts of one client share."""

from dataclasses import dataclass

from ._binary import Binary
from ._daemon import Daemon


@dataclass(frozen=True)
class Context:
    binary: Binary
    daemon: Daemon
    subject: str | None
    session: str

    @property
    def caller(self) -> dict[str, str | None]:
        """The fields that say whose request it is."""
        return {"data_subject_id": self.subject, "session": self.session}
