"""Leaves tasks waiting in each way, prints their lines as Python sees them, and aborts."""
import asyncio
import json
import os
import sys
import types


class Shop:
    async def take(self, lock, item):
        async with lock:
            return item


async def ticks(event):
    yield 1
    await event.wait()
    yield 2


async def consume(event):
    async for _ in ticks(event):
        pass


@types.coroutine
def old_style(future):
    yield from future


@types.coroutine
def looping():
    for _ in (None for _ in iter(int, 1)):
        yield


async def call(awaitable):
    await awaitable


async def nothing():
    pass


def lines(coroutine):
    frame = getattr(coroutine, "cr_frame", None) or getattr(coroutine, "gi_frame", None)
    inner = getattr(coroutine, "cr_await", None) or getattr(coroutine, "gi_yieldfrom", None)
    return [*lines(inner), f"{frame.f_code.co_filename}:{frame.f_lineno}"] if frame else []


async def main():
    kind = asyncio.tasks._PyTask if sys.argv[1:] == ["pure"] else asyncio.Task
    lock, event = asyncio.Lock(), asyncio.Event()
    await lock.acquire()
    takers = [kind(Shop().take(lock, item), name=f"taker{item}") for item in range(7)]
    done = kind(nothing(), name="done")
    kept = [*takers, kind(consume(event), name="consumer"), kind(call(takers[0]), name="joiner"),
            kind(call(asyncio.gather(done, *takers[:2])), name="gatherer"),
            kind(call(old_style(asyncio.Future())), name="old"),
            kind(call(looping()), name="looper"), kind(asyncio.sleep(1000))]
    for _ in range(3):
        await asyncio.sleep(0)
    kept.append(kind(nothing(), name="new"))
    print(json.dumps({task.get_name(): lines(task.get_coro()) for task in kept}), flush=True)
    os.abort()


asyncio.run(main())
