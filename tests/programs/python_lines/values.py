"""What lines set and raise, and what calls take and give."""
COUNT = 0


def parse(text, seen):
    global COUNT
    try:
        number = int(text)  # converts
    except ValueError:
        number = -1  # recovers
    seen.append(number)  # mutates
    COUNT += 1  # counts
    return number


def tidy(table):
    try:
        table["key"]  # misses
    finally:
        is_done = True  # noqa: F841  # finishes


def forwards(table):
    try:
        tidy(table)  # calls
    except KeyError:
        raise


def echo(first):
    heard = yield first
    yield [heard]
    return 2.5


async def once():
    yield "wrapped"


def crowded(*texts):
    a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x = texts  # crowds
    return x


def scenes():
    seen = []
    parse("1", seen)
    parse("x", seen)
    try:
        forwards({})
    except KeyError:
        pass
    talker = echo(1)
    next(talker)
    talker.send("word")
    list(talker)
    try:
        once().asend(None).send(None)
    except StopIteration:
        pass
    crowded(*["z" * 1000] * 24)


scenes()
