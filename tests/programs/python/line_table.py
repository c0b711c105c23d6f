"""Line tables with backward steps and long gaps."""
import sys


def here():
    return sys._getframe(1).f_lineno


def keep(f):
    return f


@keep
def spread(a=here(),
           b=here()):
    return max(
        here(),
        here(),
    ) - a + b


def far():
    space = {'here': here}
    exec('def g():' + '\n' * 300 + ' return here()', space)
    return space['g']()


def main():
    return (spread(), far(), spread.__code__.co_firstlineno)


print(main())
