/* The hooks through which the tree flavour follows a Python interpreter's frames. */
#pragma once

#include "common/python/builtins.h"
#include "common/python/interpreter.h"
#include "common/translate/translate.h"

/* What a replay knows of a file that is mapped as code. */
struct origin_facts {
	const char *path;
	const struct python_interpreter *python; /* or NULL */
	struct python_extension extension;
	struct python_builtins *builtins; /* or NULL */
};

extern const struct code_hooks python_hooks;
