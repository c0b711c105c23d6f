"""An exception marks the frames that it leaves, and no others."""
# outline: catcher(passer!(thrower!),after,by_way_of_c!(thrower!),after)


def thrower(_=None):
    raise KeyError


def passer():
    thrower()


def by_way_of_c():
    sorted([1], key=thrower)


def after():
    pass


def catcher():
    for attempt in (passer, by_way_of_c):
        try:
            attempt()
        except KeyError:
            after()


catcher()
