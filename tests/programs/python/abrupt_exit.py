"""Names survive a process that ends without cleaning up."""
# compare: none
# order: last
# calls: leave==2 child==1
import os


def leave(status):
    os._exit(status)


def child():
    leave(7)


def main():
    pid = os.fork()
    if pid == 0:
        child()
    print(os.WEXITSTATUS(os.waitpid(pid, 0)[1]), flush=True)
    leave(0)


main()
