"""Creating a generator or coroutine is not a call; each resume is one."""


def gen(n):
    for i in range(n):
        yield i


def closure(n):
    def inner():
        yield n
        yield (lambda: n)
    return inner()


async def coro():
    return 1


def drive(c):
    try:
        c.send(None)
    except StopIteration as stop:
        return stop.value


def main():
    total = 0
    for _ in range(40):
        for v in gen(3):
            total += v
        total += sum(gen(2)) + len(list(closure(1))) + drive(coro())
        total += sum(map(next, map(gen, [1, 2])))
    return total


print(main())
