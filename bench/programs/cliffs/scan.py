"""A pool of processes that look up records in one large file, which each maps read-only."""
from __future__ import annotations

import mmap
import multiprocessing
import zlib

WORKERS = 2
TASKS = 200
RECORD_BYTES = 256
RECORDS_PER_TASK = 1000

table: mmap.mmap


def open_table() -> None:
    global table
    with open("table.bin", "rb") as file:
        table = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def check(task: int) -> int:
    total = 0
    for number in range(task * RECORDS_PER_TASK, (task + 1) * RECORDS_PER_TASK):
        start = number * 7907 * RECORD_BYTES % len(table)
        total = zlib.crc32(table[start:start + RECORD_BYTES], total)
    return total


with multiprocessing.get_context("fork").Pool(WORKERS, open_table) as pool:
    print(sum(pool.imap_unordered(check, range(TASKS))))
