"""Exits below a frame of each kind."""
import functools
import os

LIMIT = 3
UNUSED = "by functions"
globals()["".join(["LA", "TE"])] = [1]  # a key that is not interned


@functools.lru_cache(None)
def cached():
    pass


def outer(shared, plain, *rest, key=None, **more):
    captured = "cell"
    gone = 1
    del gone

    def inner(own):
        yield leave(own, shared, captured, LIMIT, LATE, cached, Unmade)  # noqa: F821
        yield never

    class Body:
        size = LIMIT
        plain = "its own"

        def method(self):
            return plain

        [next(step) for step in [inner(5)]]

    never = 0


def leave(*_):
    os._exit(0)


class Unmade:
    pass


item = "hidden"
[outer(item, 2, 3, key=4, extra=5) for item in [1]]
