"""The project's other Markdown, named by the `documents` setting and searched by section."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from compound.base.errors import CompoundError
from compound.base.globs import reached
from compound.project import git
from compound.project.workspace import Workspace
from compound.records import markdown
from compound.records.keys import Kind
from compound.records.record import Record

_SUFFIXES = (".md", ".markdown", ".mdx", ".txt")


class DocumentSection(Record):
    """One `##` section. Its id is `path#heading`, and its digest is the whole file's."""

    @property
    def kind(self) -> Kind:
        return "document"


def scan(workspace: Workspace, warnings: list[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Each document's path and status, leaving out whatever may not be excerpted."""
    globs = []
    for written in workspace.settings.documents:
        glob = posixpath.normpath(written.replace("\\", "/"))
        if re.match(r"/|~|\.\.(/|$)|[A-Za-z]:", glob):
            warnings.append(f"`documents`: {written} is ignored. Use a glob inside the workspace.")
        else:
            globs.append(glob.split("/"))
    paths = [
        path
        for path in _candidates(workspace.root, warnings)
        if path.lower().endswith(_SUFFIXES)
        and path.isprintable()
        and any(_fits(glob, path.split("/")) for glob in globs)
    ]
    doubtful = [path for path in paths if "/." in f"/{path}" or workspace.resolve(path) != path]
    for path in set(paths) - workspace.private(doubtful):
        with suppress(OSError):  # Git also lists files that were deleted but not yet committed.
            yield path, (workspace.root / path).stat()


def _candidates(root: Path, warnings: list[str]) -> list[str]:
    if git.find_root(root):
        try:
            return git.files(root)
        except CompoundError as error:
            warnings.append(f"Documents are not searched: only git knows which to ignore. {error}")
            return []
    return [
        Path(folder, name).relative_to(root).as_posix()
        for folder, _, names in os.walk(root)
        for name in names
    ]


def _fits(glob: list[str], parts: list[str]) -> bool:
    """Whether the glob names this path or a folder above it."""
    counts = reached(glob, parts)
    return len(parts) in counts or (bool(counts) and not set("*?[") & set(glob[-1]))


def sections(path: str, data: bytes) -> list[Record]:
    whole = Record(path, path, data, ({}, []))
    found: list[Record] = []
    seen: Counter[str] = Counter()
    for block in markdown.blocks(whole.body):
        if not (text := whole.body[block.text_start : block.end].strip()):
            continue
        heading = block.heading if block.heading != whole.title else ""
        slug = re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))
        name = f"{path}#{slug}-{seen[slug]}" if seen[slug] else f"{path}#{slug}".rstrip("#")
        seen[slug] += 1
        title = f"{whole.title[:200]}: {heading}" if heading else whole.title[:200]
        section = DocumentSection(name, path, f"# {title}\n\n{text}\n".encode())
        section.digest = whole.digest
        found.append(section)
    return found
