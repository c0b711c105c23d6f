"""A loop that is hot enough to be compiled, and a value that differs between runs."""
import time

total = 0
for i in range(3000000):
    total = (total + i) % 1000003
print(total, time.time())
