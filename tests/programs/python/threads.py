"""A generator is resumed on other threads. Free-threaded 3.14 copies bytecode for each."""
import threading


def counter():
    n = 0
    while True:
        n += 1
        yield n


def small():
    yield 1


def step(g):
    return next(g) + sum(small())


def work(g, out):
    for _ in range(20):
        out.append(step(g))


def main():
    g, out = counter(), []
    for _ in range(3):
        t = threading.Thread(target=work, args=(g, out))
        t.start()
        t.join()
    return sum(out)


print(main())
