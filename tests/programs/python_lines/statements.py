"""Each kind of statement, often enough that the interpreter specialises it."""


def branches(n):
    if n % 3 == 0:
        kind = "fizz"
    elif n % 3 == 1 and (
            n > 10 or
            n < 5):
        kind = "odd"
    else:
        kind = "rest"
    return kind


def loops(n):
    total = 0
    for i in range(n % 5):
        if i == 1:
            continue
        for j in (1, 2): total += j  # noqa: E701
        if i == 3:
            break
    else:
        total -= 1
    while n % 4: n += 1  # noqa: E701
    while True:
        n += 1
        if n % 3 == 0:
            break
    while (n
           % 5
           > 0):
        n += 1
    return total


def fused(a, b):
    c = a
    d = b
    (e,
     f) = d, c
    g = (e +
         f +
         1)
    h = g
    i = [
        h,
        2,
        c,
    ]
    text = "x" * a
    text = (
        text + "y"
    )
    if (a <
            b):
        return len(i)
    return (
        h
    )


def comprehensions(n):
    squares = [i * i for i in range(n % 4)]
    pairs = {
        i: j
        for i in squares
        if i
        for j in (1, 2)
    }
    return sum(
        value
        for value in pairs.values()
    )


class Guard:
    def __init__(self, swallows):
        self.swallows = swallows

    def __enter__(self):
        return self

    def __exit__(self, *details):
        return self.swallows

    def __getitem__(self, index):
        return index

    @property
    def wide(self):
        return 1 // self.swallows


def handlers(n):
    try:
        with Guard(n % 2) as guard, \
                Guard(0):
            if n % 3:
                raise KeyError(n)
            n += guard[n]
            n += guard.wide
    except KeyError:
        n = -1
    except ZeroDivisionError as error:
        n = len(error.args)
    else:
        n = -2
    finally:
        n += 1
    return n


def cleans_up(n):
    for i in range(2):
        try:
            try:
                if n % 4 == 0:
                    return 1 // i
                if n % 4 == 1:
                    continue
                if n % 4 == 2:
                    break
                raise ValueError
            finally:
                n += 4
        except ValueError:
            raise


def counter(n):
    for i in range(n):
        sent = yield i
        if sent:
            yield (
                sent
            )
    return n


def delegates(n):
    got = yield from counter(n)
    got += yield from (
        counter(1)
    )
    try:
        yield got
    except KeyError:
        yield "caught"


def generators(n):
    total = 0
    for value in counter(n % 3):
        total += value
        total += 1
    for value in counter(2): pass  # noqa: E701
    inner = delegates(1)
    next(inner)
    inner.send(5)
    next(inner)
    next(inner)
    inner.throw(KeyError)
    return list(inner) or total


class Pause:
    def __await__(self):
        yield "pause"
        return 3

    async def __aenter__(self):
        await self

    async def __aexit__(self, *details):
        await self


async def ticks():
    for i in range(2):
        await Pause()
        yield i


async def waits():
    total = await Pause()
    async with Pause():
        async for tick in ticks():
            total += tick
    return [tick async for tick in ticks()] and total


def coroutines(n):
    task = waits()
    try:
        while True:
            task.send(None)
    except StopIteration as stop:
        return stop.value + n


def closures(n):
    def add(step=1):
        nonlocal n
        n += step

    class Local:
        size = n

    add()
    add(
        step=2,
    )
    return (lambda: Guard(1)[n])() + Local.size


def one_liner(n): return n


def only_text(n):
    """Nothing else."""


for round in range(70):
    for function in (branches, loops, comprehensions, handlers, cleans_up, generators, coroutines,
                     closures, one_liner, only_text):
        try:
            function(round)
        except (ValueError, ZeroDivisionError):
            pass
    fused(round % 7, 3)
