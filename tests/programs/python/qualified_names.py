"""Names are qualified, also where code objects do not hold such names."""
# calls: Outer.Inner.method==1 Outer.Inner.method.<locals>.helper==1 Outer.<lambda>==1
# calls: factory.<locals>.Local.run==1 factory.<locals>.Local.run.<locals>.<genexpr>==2
# calls: factory.<locals>.Local.run.<locals>.<genexpr>.<lambda>==1


class Outer:
    class Inner:
        def method(self):
            def helper():
                return 1
            return helper()

    anonymous = staticmethod(lambda: 2)


def factory():
    class Local:
        def run(self):
            return sum((lambda: 3)() for _ in "x")
    return Local()


print(Outer.Inner().method() + Outer.anonymous() + factory().run())
