"""Stand-ins for `typing` and `contextlib`, for the modules that a recall or a hook loads.

Such a run should take little more than Python's own start, and `typing`, `pathlib` and `hashlib`
would each add a good part of another. `tests/test_loading.py` keeps them out.
"""

from operator import itemgetter

TYPE_CHECKING = False

if TYPE_CHECKING:
    from contextlib import suppress as suppress
    from typing import Annotated as Annotated
    from typing import NamedTuple as NamedTuple
else:

    class suppress(tuple):
        def __new__(cls, *errors):
            return tuple.__new__(cls, errors)

        def __enter__(self):
            pass

        def __exit__(self, kind, *_):
            return kind is not None and issubclass(kind, self)

    class Annotated:
        """`Annotated[kind, note]` is the plain tuple `(kind, note)`."""

        def __class_getitem__(cls, parts):
            return parts

    class NamedTuple(tuple):
        """Unlike the real one, it compiles no code for each class."""

        def __init_subclass__(cls):
            cls._fields = tuple(cls.__annotations__)
            cls._field_defaults = {
                name: vars(cls)[name] for name in cls._fields if name in vars(cls)
            }
            for position, name in enumerate(cls._fields):
                setattr(cls, name, property(itemgetter(position)))

        def __new__(cls, *values, **named):
            if rest := cls._fields[len(values) :]:
                given = cls._field_defaults | named
                values += tuple(map(given.__getitem__, rest))
            return tuple.__new__(cls, values)

        def __getnewargs__(self):
            return tuple(self)

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def _replace(self, **changes):
            return tuple.__new__(type(self), map(changes.get, self._fields, self))
