/* Recognising a CPython interpreter in a file, and its functions that the replay hooks. */
#pragma once

#include "common/python/layouts.h"
#include "common/symbols/module.h"

/* Addresses are the module's own. */
struct python_interpreter {
	const struct python_layout *layout;
	struct code_range evaluate;		     /* _PyEval_EvalFrameDefault */
	struct code_range evaluate_cold;	     /* its split-off part; empty if it has none */
	struct code_range traceback, traceback_cold; /* PyTraceBack_Here */
	uint64_t runtime;			     /* _PyRuntime */
	uint64_t free_code;			     /* the code type's tp_dealloc */
	uint64_t start_up, shut_down;		     /* Py_InitializeFromConfig and Py_FinalizeEx */
};

/* Returns NULL if the module is no interpreter, and with a warning if its layout is unknown.
 * The caller frees the result. */
struct python_interpreter *python_recognise(struct module *module);

static inline bool python_part_has(const struct code_range *part, uint64_t address)
{
	return address >= part->start && address < part->end;
}

static inline bool python_is_evaluating(const struct python_interpreter *python, uint64_t address)
{
	return python_part_has(&python->evaluate, address) ||
	       python_part_has(&python->evaluate_cold, address);
}

static inline bool python_is_adding_traceback(const struct python_interpreter *python,
					      uint64_t address)
{
	return python_part_has(&python->traceback, address) ||
	       python_part_has(&python->traceback_cold, address);
}
