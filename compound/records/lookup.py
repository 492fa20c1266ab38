"""Finding a lesson by its id, wherever it is: a record, a document, or a part of either."""

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import unquote

from compound.base.errors import CompoundError
from compound.project.workspace import Workspace
from compound.records import documents, lessons, store
from compound.records.record import Record


def lesson(workspace: Workspace, wanted: str, known: list[str] | None = None) -> Record:
    known = store.paths(workspace) if known is None else known
    for name in dict.fromkeys((wanted, unquote(wanted))):
        file, is_part, slug = name.rpartition("#")
        if is_part and (whole := _file(workspace, file, known)):
            if found := lessons.find(whole, f"{whole.id}#{slug}"):
                return found
            if not store.matching(workspace, name, known):
                message = f"{whole.path} has no lesson #{slug}. `compound recall` gives the ids."
                raise CompoundError("INVALID_ID", message)
        if document := _document(workspace, name, known):
            return document
    return store.find(workspace, wanted, known)


def shared(workspace: Workspace, wanted: str, pack: str | None = None) -> Record | None:
    """A pack's lesson: of the named pack, or else of any if the project has none by that id."""
    if not (shelf := workspace.shelf):
        return None
    if pack is None:
        try:
            lesson(workspace, wanted)
            return None
        except CompoundError as error:
            if error.code != "READ_ONLY":
                return None
    if not (found := store.in_packs(shelf, wanted, pack)):
        return None
    if len(found) > 1:
        names = ", ".join(f"{shelf.pack_name(one)}/{store.id_of(shelf, one)}" for one in found)
        raise CompoundError("AMBIGUOUS_ID", f"Several lessons are named {wanted}: {names}.")
    _, mark, slug = unquote(wanted).rpartition("#")
    return lesson(shelf, f"{store.id_of(shelf, found[0])}{mark}{slug if mark else ''}", found)


def editable(workspace: Workspace, wanted: str, known: list[str]) -> Record:
    """`lesson`, unless it is only a heading that answers to an id."""
    found = lesson(workspace, wanted, known)
    if found.whole is not found and all(one.id != found.id for one in lessons.many(found.whole)):
        message = f"{wanted} is not one lesson. Name one, or edit {found.path}:{found.line}."
        raise CompoundError("INVALID_INPUT", message)
    return found


def titles(workspace: Workspace, entries: Sequence[str]) -> dict[str, list[str]]:
    """Of the lessons in each document that these name, without an index."""
    found = {}
    for path in sorted(documents.files(workspace, entries, []).difference(store.paths(workspace))):
        with suppress(CompoundError, OSError):  # A recall warns of a file that it cannot read.
            whole = store.load(workspace, path, is_document=True)
            found[path] = [one.title for one in lessons.of(whole)]
    return {path: held for path, held in found.items() if held}


def _file(workspace: Workspace, name: str, known: list[str]) -> Record | None:
    if document := _document(workspace, name, known):
        return document
    named = store.matching(workspace, name, known)
    return store.load(workspace, named[0]) if len(named) == 1 else None


def _document(workspace: Workspace, path: str, known: list[str]) -> Record | None:
    if not workspace.settings.documents or path in known or "." not in path:
        return None
    if path not in dict(documents.scan(workspace, [])):
        return None
    return store.load(workspace, path, is_document=True)
