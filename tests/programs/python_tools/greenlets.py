"""Greenlets that take turns at the same depth, so that their C stacks share addresses."""
from greenlet import getcurrent, greenlet

hub = getcurrent()


def pause():
    hub.switch()


def red_step():
    pass


def green_step():
    pass


def blue_step():
    pass


def repeat(step):
    for _ in range(3):
        pause()
        step()


def red():
    repeat(red_step)


def green():
    repeat(green_step)


def blue():
    repeat(blue_step)


def tick():
    pass


def main():
    workers = [greenlet(red), greenlet(green), greenlet(blue)]
    while not workers[-1].dead:
        for worker in workers:
            worker.switch()
        tick()


main()
