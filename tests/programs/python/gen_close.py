"""close(), throw() and dropping: unstarted, suspended, guarded, finished."""


def plain():
    yield 1
    yield 2


def guarded():
    try:
        yield 1
    finally:
        log.append('f')


log = []


def started(f):
    g = f()
    next(g)
    return g


def poke(g):
    try:
        g.throw(ValueError())
    except ValueError:
        log.append('v')


def main():
    for _ in range(12):
        for f in (plain, guarded):
            f().close()
            f()
            poke(f())
            started(f).close()
            started(f)
            poke(started(f))
            g = f()
            list(g)
            g.close()
            poke(g)
    return len(log)


print(main())
