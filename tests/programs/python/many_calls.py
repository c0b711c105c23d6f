"""The outer frames vanish when an event buffer wraps."""


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def early():
    return 1


def main():
    return early() + fib(20)


print(main())
