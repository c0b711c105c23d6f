"""A long run of small calls. It reads a rate at its start, and uses that only at its end."""
import sys

ACCOUNTS = 4096


def draw(seed: int) -> int:
    return (seed * 1103515245 + 12345) % (1 << 31)


def post(balances: list[int], account: int, amount: int) -> None:
    balances[account] += amount


def settle(balance: int, rate: int) -> int:
    fee = rate * 3
    print(f"balance {balance}, fee {fee}")
    return fee


def main() -> bool:
    rounds, rate = int(sys.argv[1]), int(sys.argv[2])
    balances = [0] * ACCOUNTS
    seed = 1
    for _ in range(rounds):
        seed = draw(seed)
        post(balances, (seed >> 16) % ACCOUNTS, seed % 100)
    return settle(balances[0], rate) > 100


sys.exit(main())
