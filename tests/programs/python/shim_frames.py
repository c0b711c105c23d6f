"""Every C-to-Python entry adds a shim frame from 3.12 on."""
import functools


def hop(n):
    return inline(n) if n else 0


def inline(n):
    return 1 + functools.partial(hop, n - 1)()


def main():
    return [hop(n) for n in range(6)]


print(main())
