"""A Python signal handler runs nested inside whatever was executing."""
# compare: none
# calls: victim==10 handler==10
import signal
log = []


def handler(number, frame):
    log.append(number)
    if len(log) % 2:
        raise InterruptedError


def victim():
    signal.raise_signal(signal.SIGUSR1)


def main():
    signal.signal(signal.SIGUSR1, handler)
    raised = 0
    for _ in range(10):
        try:
            victim()
        except InterruptedError:
            raised += 1
    return (len(log), raised)


print(main())
