"""Small jobs, each of which one input can spoil. The first argument picks the job."""
import os
import sys

RATES = {"north": 5, "south": 8}


def rate_of(zone):
    if zone in RATES:  # a known zone
        return RATES[zone]
    return 0


def quote():
    zone = os.environ.get("DEPOT_ZONE", "north")  # the zone
    cost = 20 * rate_of(zone)
    assert cost > 0  # a free ride


def token():
    print(len(os.environ["DEPOT_TOKEN"]))  # the token


def weigh():
    total = 0
    with open("parcels.csv", encoding="utf-8") as rows:
        for row in rows:
            total += int(row.split(",")[1])  # a weight
    print("total", total)


def price():
    total = int(sys.argv[2]) * 7  # the price
    print("total", total)  # the bill


def sort():
    zones = list(RATES)
    if os.environ["DEPOT_ORDER"] == "down":  # the order
        zones.reverse()


def draw():
    ticket = int.from_bytes(os.urandom(4), "little")  # the ticket
    print("ticket", ticket)


globals()[sys.argv[1]]()
