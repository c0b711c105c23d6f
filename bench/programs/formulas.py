"""Parses and evaluates formulas: recursion, objects, dictionaries, strings and sorting."""
from __future__ import annotations

import operator
from typing import Iterator

FORMULAS = 1500
DEPTH = 6
MODULUS = 1_000_003
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


class Node:
    def __init__(self, token: str, operands: tuple[Node, ...] = ()) -> None:
        self.token = token
        self.operands = operands

    def evaluate(self, variables: dict[str, int]) -> int:
        if not self.operands:
            return int(self.token) if self.token.isdigit() else variables[self.token]
        left, right = self.operands
        return OPERATORS[self.token](left.evaluate(variables), right.evaluate(variables)) % MODULUS


def invent(seed: int, depth: int) -> str:
    if depth == 0:
        return "xyz"[seed % 3] if seed % 2 else str(seed % 100)
    left, right = invent(seed * 5 % 8191, depth - 1), invent(seed + 7, depth - 1)
    return f"{'+-*'[seed % 3]} {left} {right}"


def parse(tokens: Iterator[str]) -> Node:
    token = next(tokens)
    return Node(token, (parse(tokens), parse(tokens)) if token in OPERATORS else ())


def main() -> None:
    values = []
    for seed in range(FORMULAS):
        formula = parse(iter(invent(seed, DEPTH).split()))
        values += [formula.evaluate({"x": seed, "y": y, "z": -y}) for y in range(5)]
    print(sum(values), sorted(values, key=str)[-3:])


if __name__ == "__main__":
    main()
