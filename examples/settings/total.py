"""Adds up prices. settings.json, in the current folder, says how they are written."""
import json


def parse_with_point(text):
    return float(text.replace(",", ""))


def parse_with_comma(text):
    return float(text.replace(".", "").replace(",", "."))


def parse_price(text, settings):
    if settings["decimal"] == ",":
        return parse_with_comma(text)
    return parse_with_point(text)


def main():
    with open("settings.json", encoding="utf-8") as file:
        settings = json.load(file)
    total = 0
    for text in "1,250", "3,750":
        total += parse_price(text, settings)
    print("total:", total)


main()
