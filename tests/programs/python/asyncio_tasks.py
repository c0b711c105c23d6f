"""Each resumption of a task is a call of every coroutine that it is waiting in."""
import asyncio


async def fetch(n):
    await asyncio.sleep(0)
    return n


async def stream(count):
    for n in range(count):
        yield await fetch(n)


async def consume(count):
    total = 0
    async for n in stream(count):
        total += n
    return total


async def stuck():
    await asyncio.Event().wait()


async def main():
    task = asyncio.ensure_future(stuck())
    totals = await asyncio.gather(consume(2), consume(5))
    task.cancel()
    await asyncio.wait([task])
    return totals


print(asyncio.run(main()))
