"""3.13+ pushes a helper frame and __init__ together once the site is warm."""


class Good:
    def __init__(self, x):
        self.x = x


class Raises:
    def __init__(self, x):
        if x % 7 == 6:
            raise ValueError


class Returns:
    def __init__(self, x):
        return 1 if x % 9 == 8 else None


def main():
    total = 0
    for i in range(80):
        total += Good(i).x
        try:
            Raises(i)
        except ValueError:
            total += 1
        try:
            Returns(i)
        except TypeError:
            total += 1
    return total


print(main())
