"""run_scripts.py SCRIPT...: runs each in turn, so that one recording serves them all."""
import sys

for script in sys.argv[1:]:
    with open(script, encoding="utf-8") as source:
        exec(compile(source.read(), script, "exec"), {"__name__": "__main__"})
    sys.stdout.flush()
