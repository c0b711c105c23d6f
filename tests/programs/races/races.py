"""Races between threads, with the arguments and the gates of races.c."""
import os
import sys
import threading

GATES, READY = [int(sys.argv[2]), int(sys.argv[3])], int(sys.argv[4])
counter = 0
cache = {"key": 1}
counts = {"first": 300, "last": 300}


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


def tally(worker: int) -> None:
    for word in "first", "last":
        seen = counts[word]  # tally reads
        if word == "first":
            gate(worker)
        counts[word] = seen + 1  # tally writes


def withdraw(worker: int) -> None:
    if account.balance >= 700:  # withdraw checks
        gate(worker)
        account.balance -= 700  # withdraw takes
    else:
        gate(worker)


def evict(worker: int) -> None:
    is_cached = "key" in cache
    gate(worker)
    if is_cached:
        del cache["key"]  # evict deletes


def run(worker: int) -> None:
    gate(worker)
    try:
        globals()[sys.argv[1]](worker)
    finally:
        os.write(READY, b".")


workers = [threading.Thread(target=run, args=[worker]) for worker in range(2)]
for thread in workers:
    thread.start()
for thread in workers:
    thread.join()
print("counted", sum(counts.values()) if sys.argv[1] == "tally" else counter)
assert account.balance >= 0
