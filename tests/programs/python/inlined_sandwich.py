"""Several Python frames under one native eval frame."""
import functools


def leaf(x):
    return x + 1


def second(acc, x):
    return acc + leaf(x)


def first(xs):
    return functools.reduce(second, xs, 0)


def relay(n):
    return first(range(n))


def main():
    return sum(map(relay, range(6)))


print(main())
