"""Races between threads and between processes, with the arguments and the gates of races.c."""
import os
import sys
import threading
from pathlib import Path

GATES, READY = [int(sys.argv[2]), int(sys.argv[3])], int(sys.argv[4])
counter = 0
jobs, cache = ["only"], {"key": 1}
left, right = threading.Lock(), threading.Lock()


class Account:
    balance = 0


account = Account()
account.balance = 1000


def gate(worker: int) -> None:
    os.write(READY, b".")
    os.read(GATES[worker], 1)


def update(worker: int) -> None:
    global counter  # noqa: PLW0603
    for index in range(2000):
        seen = counter  # update reads
        if index == 500:
            gate(worker)
        counter = seen + 1  # update writes


def withdraw(worker: int) -> None:
    if account.balance >= 700:  # withdraw checks
        gate(worker)
        account.balance -= 700  # withdraw takes
    else:
        gate(worker)


def pop(worker: int) -> None:
    if jobs:  # pop checks
        gate(worker)
        jobs.pop()  # pop takes
    else:
        gate(worker)


def evict(worker: int) -> None:
    is_cached = "key" in cache
    gate(worker)
    if is_cached:
        del cache["key"]  # evict deletes


def lock(worker: int) -> None:
    first, second = (right, left) if worker else (left, right)
    with first:  # first lock
        gate(worker)
        with second:  # second lock
            pass


def tally(worker: int) -> None:
    seen = int(Path("tally").read_text())  # tally reads
    gate(worker)
    Path("tally").write_text(str(seen + 1))  # tally writes


def make(worker: int) -> None:
    is_missing = not os.path.exists("made")
    gate(worker)
    if is_missing:
        os.mkdir("made")  # make creates


def run(worker: int) -> None:
    gate(worker)
    try:
        globals()[sys.argv[1]](worker)
    finally:
        os.write(READY, b".")


def run_processes() -> None:
    Path("tally").write_text("0")
    for worker in range(2):
        if not os.fork():
            run(worker)
            os._exit(0)
    failures = sum(os.wait()[1] != 0 for _ in range(2))
    print(Path("tally").read_text())
    if sys.argv[1] == "make":
        os.rmdir("made")
    sys.exit(failures)


if sys.argv[1] in {"tally", "make"}:
    run_processes()
workers = [threading.Thread(target=run, args=[worker]) for worker in range(2)]
for thread in workers:
    thread.start()
for thread in workers:
    thread.join()
print("counted", counter)
assert account.balance >= 0
