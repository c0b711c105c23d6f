"""A hot loop with a branch that is taken often enough to get a bridge."""


def inner(count):
    total = 0
    for i in range(count):
        if i % 7 == 0:
            total += 3
        else:
            total += i
    return total


for _ in range(20):
    inner(3000)
