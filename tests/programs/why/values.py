"""Each mode goes wrong by a value from another kind of origin. Tests find lines by their marks."""
import os
import sys


class Order:
    def __init__(self, price):
        self.price = price  # <keep>


def find(number):
    if number == 7:
        return None  # <none>
    return str(number)


def none():
    names = {}
    for number in range(1000):  # the table grows, and is copied
        names[number] = find(number)  # <store>
    for name in names.values():
        name.upper()  # <upper>


def constant():
    colour = "vermilion"  # <colour>
    prices = {"red": 1}
    return prices[colour]  # <lookup>


def row():
    with open("prices.txt") as file:
        orders = {"all": [Order(int(line)) for line in file]}  # <parse>
    print("price", orders["all"][2].price)  # <show>


def divide():
    whole, parts = int(sys.argv[2]), int(os.environ["PARTS"])  # <parts>
    return share(whole, parts)


def share(whole, parts):
    return whole / parts  # <divide>


def letter():
    grade = os.environ["GRADE"]
    return {"A": 1}[grade]


def unset():
    region = os.environ.get("NEVER_SET")  # <get>
    return region.lower()


def required():
    return os.environ["NEVER_SET"]


globals()[sys.argv[1]]()
