"""Code that is long, that has long jumps, and that takes the place of code that was freed."""
for count in (3, 300, 5, 9000, 4):
    body = "".join("        if n > %d: total += %d\n" % (i % 3, i + 1000)
                   + "\n" * (i % 130 == 7) * 300 for i in range(count))
    source = ("def long(n):\n    total = 0\n    while n:\n        n -= 1\n%s"
              "    if total: return 'last%d'\n" % (body, count))
    names = {}
    exec(compile(source, "<generated>", "exec"), names)
    names.pop("long")(3)
