"""A name cache keyed on a code address goes stale."""


def make(i):
    space = {}
    file = make.__code__.co_filename + str(i)
    exec(compile('def f%d(): return %d' % (i, i), file, 'exec'), space)
    return space.pop('f%d' % i)


def main():
    total = 0
    for i in range(50):
        f = make(i)
        total += f()
        del f
    return total


print(main())
