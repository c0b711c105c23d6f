"""trace_scripts.py OUT SCRIPT...: runs each, and writes what sys.settrace sees of every call.

With OUT as `-` it only runs them, having imported the same modules.
"""
import gc
import json
import sys
import threading

calls = []


def describe(value):
    return type(value).__name__, repr(value) if type(value) in (bool, int, str) else ""


def on_call(frame, _event, _argument):
    code = frame.f_code
    call = {"src": "%s:%d" % (code.co_filename, code.co_firstlineno), "lines": []}
    calls.append(call)

    def on_event(frame, event, argument):
        if event == "line":
            call["lines"].append(frame.f_lineno)
        elif event == "return":
            call["ret"] = describe(argument)
        return on_event
    return on_event


def run_scripts(modules):
    for module in modules:
        exec(module, {"__name__": "__main__"})


def compiled(script):
    with open(script, encoding="utf-8") as source:
        return compile(source.read(), script, "exec")


gc.disable()  # a finalizer that the collector ran inside the hook would go unseen
modules = [compiled(script) for script in sys.argv[2:]]
if sys.argv[1] != "-":
    threading.settrace(on_call)
    sys.settrace(on_call)
run_scripts(modules)
sys.settrace(None)
if sys.argv[1] != "-":
    with open(sys.argv[1], "w") as out:
        out.write(json.dumps(calls))  # json.dump has no encoder in C
