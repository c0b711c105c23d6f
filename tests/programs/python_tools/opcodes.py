"""Prints this interpreter's opcodes that calltrace has to know, with their kinds and lengths."""
import dis
import re
import sys

NEWEST = 99
# The kind, the versions that need it, and its instructions.
KINDS = [
    ("EXTENDED_ARG", (9, 12, 13), "EXTENDED_ARG"),
    ("RESUME", range(11, NEWEST), "RESUME.*"),
    ("RETURN_VALUE", range(11, NEWEST), "RETURN_VALUE"),
    ("RETURN_CONST", range(11, NEWEST), "RETURN_CONST"),
    ("JUMP", (8, 9), "JUMP_ABSOLUTE"),
    ("JUMP", range(12, NEWEST), "JUMP_BACKWARD(.*_JIT)?"),
    ("END", range(12, NEWEST), "END_.*"),
    ("SEND", (11,), "SEND"),
    ("POP_ITER", range(14, NEWEST), "POP_ITER"),
    ("EXECUTOR", range(13, NEWEST), "ENTER_EXECUTOR"),
    ("BRANCH_TO", (9,), ".*JUMP_IF.*"),
    ("BRANCH_BY", (9,), "FOR_ITER|JUMP_FORWARD"),
    ("RAISE", (9,), "RERAISE|RAISE_VARARGS"),
    ("YIELD_FROM", (8, 9, 10), "YIELD_FROM"),
    ("RERAISE", range(10, NEWEST), "RERAISE"),
    ("CALL", (11, 12), "CALL(?!_FUNCTION_EX|_INTRINSIC).*|.*_GETITEM"),
    ("CALL", (12,), "SEND.*|.*_PROPERTY|.*_OVERRIDDEN"),
    ("FOR_ITER", (12,), "FOR_ITER.*"),
    ("FUSED", range(11, NEWEST), ".*__.*|.*_INPLACE_ADD_UNICODE"),
    ("COMPARE_AND_JUMP", (11,), "COMPARE_OP_.*_JUMP"),
    ("MONITORED_LINE", range(12, NEWEST), "LINE"),
    ("MONITORED_INSTRUCTION", range(12, NEWEST), "INSTRUCTION"),
]


def length_of(name):
    base = dis.deoptmap.get(name, name)
    caches = dis._inline_cache_entries
    return 1 + (caches[dis.opmap[base]] if isinstance(caches, list) else caches.get(base, 0))


for name, opcode in sorted(getattr(dis, "_all_opmap", dis.opmap).items(), key=lambda pair: pair[1]):
    name = name.replace("INSTRUMENTED_", "")
    for kind, versions, pattern in KINDS:
        if opcode < 256 and sys.version_info[1] in versions and re.fullmatch(pattern, name):
            has_length = kind in ("CALL", "FOR_ITER", "FUSED", "COMPARE_AND_JUMP")
            print(opcode, kind, length_of(name) if has_length else 1)
