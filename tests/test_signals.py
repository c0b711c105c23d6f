"""Signals: the programs of programs/signals."""
import thread_support


class Signals(thread_support.SelfChecking):
    pass


Signals.add_programs("signals")
