"""Hot enough for the JIT of 3.13 and later."""


class Point:
    def __init__(self, x):
        self.x = x

    def get(self):
        return self.x


def nothing():
    pass


def add(a, b):
    return a + b


def nested(a):
    return add(a, 1)


def gen(n):
    for i in range(n):
        yield i


def main():
    total, p = 0, Point(1)
    for i in range(9000):
        nothing()
        nothing()
        total = nested(total) + p.get()
    for i in gen(6000):
        total += Point(i).x
    return total


print(main())
