"""send/throw/close through a chain; throw links frames that never run."""


def leaf():
    while True:
        try:
            yield 1
        except ValueError:
            yield 2


def middle():
    yield from leaf()


def outer():
    yield from middle()


class Foreign:
    def __iter__(self):
        return self

    def __next__(self):
        return 3

    def throw(self, *exc):
        return 4

    def close(self):
        pass


def wraps():
    yield from Foreign()


def main():
    total = 0
    for _ in range(25):
        g = outer()
        total += next(g) + g.send(None) + g.throw(ValueError()) + next(g)
        try:
            g.throw(KeyError())
        except KeyError:
            total += 1
        g = outer()
        next(g)
        g.close()
        g = wraps()
        total += next(g) + g.throw(ValueError())
        g.close()
    return total


print(main())
