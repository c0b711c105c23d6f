"""Two versions of a program: a line that ends with a version's letter is in that one alone."""
# This line moves all the others.  # B


class Basket:
    def __init__(self):
        self.items = []

    def untouched(self, names):
        total = 0
        # So does this one.  # B
        for name in names:
            if name in {"tea", "jam", "oil"} and len(name) > 2:
                total += sum(len(part) for part in name)
            else:
                continue
        try:
            return total / 2.5
        finally:
            self.items.append(lambda: total)


def boundary(left, count):
    if left >= count:  # A
    if left > count:  # B
        return 1
    return 0


def negated(count):
    if count:  # A
    if not count:  # B
        count += 1
    return count


def constant(count):
    return count in (1, 2, (3, "x"))  # A
    return count in (1, 2, (3, "y"))  # B


def swapped(price, paid):
    return price - paid  # A
    return paid - price  # B


def inserted(basket, count):
    extra = str(count).strip(" ") or abs(count)  # B
    size = len(basket.items)
    for _ in range(count):
        if size:
            size += count
        print(size, extra)  # B
    basket.items.append(size)
    basket.items.clear()  # B


def leaves(count):
    for step in range(count):
        if step == 1:
            continue  # A
            break  # B
        count += step
    return count


def indented(count):
    if count > 5:
        count += 1
        count *= 2  # A
    count *= 2  # B
    return count


for _ in range(40):
    Basket().untouched(["tea", "ham"])
boundary(1, 1), negated(1), constant(1), swapped(1, 2)
inserted(Basket(), 1), leaves(3), indented(1)
