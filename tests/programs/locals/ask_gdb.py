"""For gdb: prints the variables of each frame as JSON. What gdb cannot read is null."""
import json

import gdb


def plain(value):
    """Leaves addresses out, since they differ from run to run."""
    kind = value.type.strip_typedefs()
    try:
        if kind.code == gdb.TYPE_CODE_STRUCT:
            return {field.name: plain(value[field]) for field in kind.fields() if field.name}
        if kind.code == gdb.TYPE_CODE_ARRAY:
            return [plain(value[i]) for i in range(min(kind.range()[1] + 1, 16))]
        if kind.code == gdb.TYPE_CODE_PTR:
            followed = kind.target().strip_typedefs().code == gdb.TYPE_CODE_STRUCT
            return plain(value.dereference()) if followed else "address"
        if kind.code == gdb.TYPE_CODE_FLT:
            return float(value)
        return int(value)
    except gdb.error:
        return None


def variables_of(frame):
    variables = {}
    block = frame.block()
    while True:
        for symbol in block:
            if symbol.is_variable or symbol.is_argument or symbol.is_constant:
                try:
                    variables.setdefault(symbol.name, plain(symbol.value(frame)))
                except gdb.error:
                    variables.setdefault(symbol.name, None)
        if block.function:
            return variables
        block = block.superblock


def print_frames():
    frames = {}
    frame = gdb.newest_frame()
    while frame:
        frames[frame.name()] = variables_of(frame)
        frame = frame.older()
    print(json.dumps(frames))
