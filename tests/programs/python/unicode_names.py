"""Names stored 1, 2 or 4 bytes wide, or not stored inline."""


def größe():
    return 1


def λόγος():
    return größe() + 1


def 𠮷田():
    return λόγος() + 1


class Text(str):
    pass


def plain():
    return 4


def main():
    plain.__code__ = plain.__code__.replace(co_filename=Text('dir\udcff/é.py'))
    return 𠮷田() + plain()


print(main())
