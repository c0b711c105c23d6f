"""Records programs/stretches.c for as many checkpoints as a test needs."""
import support
import scenario_support

STREAMS_OF_A_CHECKPOINT = 3  # its state, its pages, and the events that follow
STEPS_OF_A_ROUND = 50


def until_checkpoint(number):
    """The arguments that keep the program going until its trace has so many."""
    return "1", "present", f"trace.dir/streams/{number * STREAMS_OF_A_CHECKPOINT}"


class TestCase(scenario_support.TestCase):
    def program(self, *flags):
        return self.compile("stretches.c", "-O0", *flags)

    def record_stretches(self, *flags):
        return self.record(self.program(*flags), *until_checkpoint(4), flags=support.CHECKPOINTS)

    def info(self, **options):
        return self.calltrace_json("info", "--json", **options)
