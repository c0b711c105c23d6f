"""Python code that runs while a frame is being torn down, or from the GC."""
# compare: counts
import gc
import weakref
log = []


class Mortal:
    def __del__(self):
        log.append(1)


def gone(ref):
    log.append(2)


def owner():
    local = Mortal()  # noqa: F841 (it dies with the frame)
    return weakref.ref(local, gone)


def gen_owner():
    local = Mortal()  # noqa: F841 (it dies with the frame)
    yield 1


def cycle():
    m = Mortal()
    m.me = m


def main():
    for _ in range(30):
        owner()
        cycle()
        for _ in gen_owner():
            pass
    gc.collect()
    return len(log)


print(main())
