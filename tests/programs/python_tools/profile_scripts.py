"""profile_scripts.py OUT SCRIPT...: writes each script's own calls as sys.setprofile sees them."""
import gc
import json
import sys
import threading


def profile(script):
    threads, closes, local = [], [], threading.local()

    def describe(code):
        return {"fn": getattr(code, "co_qualname", code.co_name), "kind": "python", "calls": [],
                "src": "%s:%d" % (code.co_filename, code.co_firstlineno)}

    def hook(frame, event, _):
        if not frame.f_code.co_filename.startswith(script):
            return
        if not hasattr(local, "stack"):
            local.stack = [{"calls": []}]
            threads.append(local.stack[0])
        if event == "call":
            local.stack[-1]["calls"].append(describe(frame.f_code))
            local.stack.append(local.stack[-1]["calls"][-1])
        elif event == "return":
            local.stack.pop()

    def on_throw(code, _offset, error):
        if isinstance(error, GeneratorExit) and code.co_filename == script:
            closes.append(describe(code))

    if CLOSING_DIFFERS:
        sys.monitoring.register_callback(TOOL, sys.monitoring.events.PY_THROW, on_throw)
    with open(script, encoding="utf-8") as source:
        module = compile(source.read(), script, "exec")
    threading.setprofile(hook)
    sys.setprofile(hook)
    exec(module, {"__name__": "__main__"})
    sys.setprofile(None)
    return {"threads": threads, "closes": closes}


# There, closing a suspended generator may run a frame only because a profiler is set.
CLOSING_DIFFERS = sys.version_info[:3] > (3, 13, 0)
TOOL = 3
if CLOSING_DIFFERS:
    sys.monitoring.use_tool_id(TOOL, "closes")
    sys.monitoring.set_events(TOOL, sys.monitoring.events.PY_THROW)
gc.disable()  # a finalizer that the collector ran inside the hook would go unseen
seen = {script: profile(script) for script in sys.argv[2:]}
with open(sys.argv[1], "w") as out:
    out.write(json.dumps(seen))  # json.dump has no encoder in C
