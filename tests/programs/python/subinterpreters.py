"""A subinterpreter runs on the same stack with a thread state of its own."""
# compare: none
# outline: visit(guest_outer(guest_inner),back_home)
import sys

if sys.version_info >= (3, 13):
    import _interpreters as interpreters
else:
    import _xxsubinterpreters as interpreters

GUEST = """
def guest_inner(): pass
def guest_outer(): guest_inner()
guest_outer()
"""


def back_home():
    pass


def visit():
    guest = interpreters.create()
    interpreters.run_string(guest, GUEST)
    back_home()
    interpreters.destroy(guest)


visit()
