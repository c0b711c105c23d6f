"""One exception leaves many frames with no bytecode run in between."""


class Noisy:
    def __del__(self):
        seen.append(1)


seen = []


def fail(n):
    if n == 0:
        raise KeyError(n)
    return fail(n - 1)


def holds(n):
    return [Noisy(), fail(n)]


def cleans(n):
    try:
        return holds(n)
    finally:
        seen.append(0)


def through_c(n):
    return list(map(cleans, [n]))


def wrong_args(x):
    return x


def main():
    caught = 0
    for i in range(30):
        for f in (fail, cleans, through_c):
            try:
                f(i % 5)
            except KeyError:
                caught += 1
        try:
            wrong_args()
        except TypeError:
            caught += 1
    return (caught, len(seen))


print(main())
