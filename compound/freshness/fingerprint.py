"""A cited file as it is now."""

import hashlib
from contextlib import suppress
from functools import cached_property

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.freshness.anchors import traces
from compound.freshness.anchors.anchors import Source
from compound.project.workspace import Workspace


def of(data: bytes) -> str:
    return hashlib.sha256(data if b"\0" in data else data.replace(b"\r\n", b"\n")).hexdigest()


class CitedFile:
    def __init__(self, workspace: Workspace, path: str) -> None:
        self.path = path
        self.data = disk.read_bytes(workspace.path(path), limits.CITED_FILE_BYTES)
        self._is_text = b"\0" not in self.data
        self.sha256 = of(self.data)

    def has(self, sha256: str | None) -> bool:
        """Whether the file had this fingerprint, line endings aside."""
        return sha256 == self.sha256 or sha256 in self._raw_hashes

    @cached_property
    def phrases(self) -> set[int]:
        return traces.phrases(self.path, self.data)

    @property
    def can_anchor(self) -> bool:
        return self._is_text and len(self.data) <= limits.ANCHORED_FILE_BYTES

    @cached_property
    def _raw_hashes(self) -> set[str]:
        # Schema 1 hashed the bytes as they were, perhaps on Windows.
        crlf = self.data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        forms = (self.data, crlf) if self._is_text else ()
        return {hashlib.sha256(form).hexdigest() for form in forms}

    @cached_property
    def source(self) -> Source | None:
        """None for a file that cannot be anchored."""
        return Source(self.path, self.data) if self.can_anchor else None


def showable(workspace: Workspace, path: str) -> Source | None:
    with suppress(OSError, CompoundError):
        return None if workspace.private([path]) else CitedFile(workspace, path).source
    return None
