"""One small fix, captured and committed."""

BEFORE = """\
import os


def fetch(pool, key):
    connection = pool.take()
    value = connection.get(key)
    return value


def close(pool):
    for connection in pool:
        connection.flush()
        pool.clear()
    return None
"""
AFTER = BEFORE.replace(
    "    return value\n", "    if value:\n        pool.give(connection, 'ok')\n    return value\n"
)


def fixed(project, before=BEFORE, after=AFTER, path="src/pool.py"):
    project.write(path, before)
    project.commit()
    project.write(path, after)
    project.capture(files=[path])
    project.commit()


def freshness(project, text, path="src/pool.py"):
    project.write(path, text)
    return project.inspect()["freshness"]
