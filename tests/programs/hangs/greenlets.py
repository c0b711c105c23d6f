"""Leaves greenlets suspended, one of them under a C function, and aborts in another."""
import os

from greenlet import getcurrent, greenlet


class Worker(greenlet):
    def run(self):
        sorted([1], key=pause)


def pause(item):
    main.switch(item)


def plain():
    pause("tea")


main = getcurrent()
kept = [greenlet(plain), greenlet(plain), Worker(), greenlet(int), greenlet(plain)]
for each in kept[:-1]:
    each.switch()
greenlet(plain).switch()
greenlet(lambda: os.abort()).switch()
