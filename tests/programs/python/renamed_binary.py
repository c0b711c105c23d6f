"""The executable's name says nothing of Python."""
# compare: none
# calls: renamed_inner==1 renamed_outer==1
import os
import sys

CHILD = """
def renamed_inner(): return 6
def renamed_outer(): return renamed_inner() * 7
print(renamed_outer())
"""

with open(sys.executable, "rb") as original, open("app", "wb") as copy:
    copy.write(original.read())
os.chmod("app", 0o755)
env = dict(os.environ, PYTHONHOME=sys.base_prefix, LD_LIBRARY_PATH=sys.base_prefix + "/lib")
os.waitpid(os.posix_spawn("./app", ["app", "-Sc", CHILD], env), 0)
