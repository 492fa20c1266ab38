"""The one exception that reaches users."""

import errno

from compound.base.masking import mask


class CompoundError(Exception):
    """A failure whose message names the file, the cause and the way out."""

    def __init__(self, code: str, message: str) -> None:
        message = mask(message)  # It may quote what the user typed or stored.
        super().__init__(code, message)  # Both, so that it can be pickled.
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def as_compound_error(error: CompoundError | OSError) -> CompoundError:
    """A system error gets its own name as its code, such as ENOENT or ENOSPC."""
    if isinstance(error, CompoundError):
        return error
    code = errno.errorcode.get(error.errno or 0, "ERROR")
    cause = error.strerror or str(error)
    return CompoundError(code, f"{error.filename}: {cause}." if error.filename else f"{cause}.")


def extra_advice(extra: str) -> str:
    """Never the package's name, which on PyPI could be a stranger's."""
    pip = f'pip install ".[{extra}]"'
    return f'In a clone of compound, run `pipx install --force ".[{extra}]"`, or `{pip}`.'
