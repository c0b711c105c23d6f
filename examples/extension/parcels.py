"""Python calls a C extension, which calls Python."""
import math

import ranking


def weight(sides):
    return math.prod(sides)


def heaviest(parcels):
    return ranking.best(parcels, weight)


print(heaviest(((1, 2, 3), (4, 4, 4), (2, 5, 5))))
