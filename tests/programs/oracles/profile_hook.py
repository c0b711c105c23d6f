"""profile_hook.py SCRIPT OUT: runs a script, and saves its own calls as sys.setprofile has them."""
import gc
import json
import sys

script, out = sys.argv[1:]
stack = [{"calls": []}]


def hook(frame, event, _):
    code = frame.f_code
    if not code.co_filename.startswith((script, "<made")):
        return
    if event == "call":
        call = {"fn": code.co_qualname, "kind": "python", "calls": [],
                "src": f"{code.co_filename}:{code.co_firstlineno}"}
        stack[-1]["calls"].append(call)
        stack.append(call)
    elif event == "return":
        stack.pop()


with open(script, encoding="utf-8") as source:
    module = compile(source.read(), script, "exec")
gc.disable()  # or it could run a finalizer inside the hook, unseen
sys.setprofile(hook)
exec(module, {"__name__": "__main__"})
sys.setprofile(None)
with open(out, "w") as result:
    json.dump(stack[0], result)
