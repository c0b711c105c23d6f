"""Workers that multiprocessing forks."""
# compare: none
# calls: worker==2 square==6
import multiprocessing


def square(n):
    return n * n


def worker(pipe):
    pipe.send(sum(map(square, range(3))))


context = multiprocessing.get_context("fork")
for _ in range(2):
    ours, theirs = context.Pipe()
    process = context.Process(target=worker, args=(theirs,))
    process.start()
    print(ours.recv(), flush=True)
    process.join()
