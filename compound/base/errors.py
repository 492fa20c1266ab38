"""The one exception that reaches users."""

import errno

_PACKAGE = "dsh-compound"


class CompoundError(Exception):
    """A failure whose message names the file, the cause and the way out."""

    def __init__(self, code: str, message: str) -> None:
        from compound.base.masking import mask  # A quiet hook has nothing to mask.

        message = mask(message)  # It may quote what the user typed or stored.
        super().__init__(code, message)  # Both, so that it can be pickled.
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def as_compound_error(error: Exception) -> CompoundError:
    """A system error gets its own name as its code, such as ENOENT or ENOSPC."""
    if isinstance(error, CompoundError):
        return error
    if not isinstance(error, OSError):
        advice = "This is a bug in compound; PYTHONDEVMODE=1 shows where."
        return CompoundError("ERROR", f"{type(error).__name__}: {error}. {advice}")
    code = errno.errorcode.get(error.errno or 0, "ERROR")
    cause = error.strerror or str(error)
    return CompoundError(code, f"{error.filename}: {cause}." if error.filename else f"{cause}.")


def extra_advice(extra: str) -> str:
    """Never the package's name alone, which on PyPI could be a stranger's."""
    extra = "mcp" if extra == "mcp" else f"mcp,{extra}"  # pipx forgets an extra that is left out.
    if origin := _origin():
        opening, wanted = "Run", f"{_PACKAGE}[{extra}] @ {origin}"
    else:
        opening, wanted = "In a clone of compound, run", f".[{extra}]"
    return f'{opening} `pipx install --force "{wanted}"`, or `pip install "{wanted}"`.'


def _origin() -> str | None:
    """The repository or wheel that this was installed from, as its installer recorded it."""
    import json
    from importlib.metadata import distributions

    for found in distributions(name=_PACKAGE):
        match json.loads(found.read_text("direct_url.json") or "{}"):
            case {"url": url, "vcs_info": {"vcs": vcs, "requested_revision": revision}}:
                return f"{vcs}+{url}@{revision}"
            case {"url": url, "vcs_info": {"vcs": vcs}}:
                return f"{vcs}+{url}"
            case {"url": url, "archive_info": _}:
                return str(url)
    return None
