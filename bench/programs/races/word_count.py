"""Two threads count words in one dictionary with no lock, so a count may be lost."""

import threading

LINES = ["the quick brown fox jumps over the lazy dog"] * 100
counts = {}


def count(lines):
    for line in lines:
        for word in line.split():
            seen = counts.get(word, 0)
            counts[word] = seen + 1


def main():
    threads = [threading.Thread(target=count, args=(LINES,)) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    total = sum(counts.values())
    assert total == 2 * 9 * len(LINES), total


main()
