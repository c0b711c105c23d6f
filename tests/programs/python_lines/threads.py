"""Threads in the same code, which a free-threaded interpreter copies for each."""
import threading


def work(rounds):
    total = 0
    for i in range(rounds):
        if i % 3:
            total += i
        if i % 100 == 0:
            meeting.wait()
    return total % 1000


meeting = threading.Barrier(3)
workers = [threading.Thread(target=work, args=(401 + i,)) for i in range(3)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
