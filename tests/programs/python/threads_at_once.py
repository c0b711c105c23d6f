"""Threads that wait for each other in the middle of their calls."""
# compare: counts
import threading

barrier = threading.Barrier(3)


def meet(depth):
    return meet(depth - 1) if depth else barrier.wait()


def attend(depth):
    for _ in range(10):
        meet(depth)


threads = [threading.Thread(target=attend, args=(depth,)) for depth in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
