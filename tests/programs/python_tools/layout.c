/* Compares calltrace's layout of one interpreter with its headers, and prints what differs. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_instruments.h>
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#elif PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#else
#include <internal/pycore_pystate.h>
#endif

#include "common/python/bytecode.h"
#include "common/python/value_layouts.h"

#include <stddef.h>

#ifndef Py_GIL_DISABLED
#define Py_GIL_DISABLED 0
#endif

#define CHECK(field, type, member) check(#field, layout->field, offsetof(type, member))

static int differences;

static void check(const char *field, size_t ours, size_t theirs)
{
	if (ours == theirs)
		return;
	printf("%s is %zu, but the headers say %zu\n", field, ours, theirs);
	differences++;
}

static size_t string_kind_shift(void)
{
	PyASCIIObject string = { .state.kind = 1 };
	uint32_t state;

	memcpy(&state, &string.state, sizeof state);
	return __builtin_ctz(state);
}

#define CHECK_FIELD(field, type, member)                                                           \
	check(#field, field + sizeof(PyObject), offsetof(type, member))

static void check_values(const struct python_value_layout *layout)
{
#if PY_MINOR_VERSION < 11
	CHECK(frame_globals, PyFrameObject, f_globals);
	CHECK(frame_namespace, PyFrameObject, f_locals);
	CHECK(frame_slots, PyFrameObject, f_localsplus);
	CHECK(code_variables, PyCodeObject, co_varnames);
	CHECK(code_cells, PyCodeObject, co_cellvars);
	CHECK(code_closed, PyCodeObject, co_freevars);
#else
	CHECK(frame_globals, _PyInterpreterFrame, f_globals);
	CHECK(frame_namespace, _PyInterpreterFrame, f_locals);
	CHECK(frame_slots, _PyInterpreterFrame, localsplus);
	CHECK(code_variables, PyCodeObject, co_localsplusnames);
	CHECK(code_kinds, PyCodeObject, co_localspluskinds);
	CHECK(class_keys, PyHeapTypeObject, ht_cached_keys);
#endif
#if PY_MINOR_VERSION == 11
	CHECK(frame_function, _PyInterpreterFrame, f_func);
#elif PY_MINOR_VERSION > 11
	CHECK(frame_function, _PyInterpreterFrame, f_funcobj);
#endif
	CHECK(code_names, PyCodeObject, co_names);
	CHECK(code_positional_count, PyCodeObject, co_argcount);
	CHECK(code_keyword_count, PyCodeObject, co_kwonlyargcount);
	CHECK(function_closure, PyFunctionObject, func_closure);
	CHECK(function_name, PyFunctionObject, func_qualname);
	CHECK(generator_name, PyGenObject, gi_qualname);
	CHECK(class_name, PyHeapTypeObject, ht_name);
	CHECK(class_qualified_name, PyHeapTypeObject, ht_qualname);
	CHECK(tuple_items, PyTupleObject, ob_item);
	CHECK_FIELD(PYTHON_STRING_HASH, PyASCIIObject, hash);
	CHECK_FIELD(PYTHON_BYTEARRAY_START, PyByteArrayObject, ob_start);
	CHECK_FIELD(PYTHON_SET_TABLE, PySetObject, table);
	CHECK_FIELD(PYTHON_DICT_KEYS, PyDictObject, ma_keys);
	CHECK_FIELD(PYTHON_EXCEPTION_ARGUMENTS, PyBaseExceptionObject, args);
}

static void check_bytecode(const struct python_bytecode_layout *layout)
{
#if PY_MINOR_VERSION < 11
	CHECK(code_bytes, PyCodeObject, co_code);
#else
	CHECK(code_slot_count, PyCodeObject, co_nlocalsplus);
#endif
#if PY_MINOR_VERSION >= 12
	CHECK(code_monitoring, PyCodeObject, _co_monitoring);
	CHECK(monitoring_lines, _PyCoMonitoringData, lines);
#endif
#if PY_MINOR_VERSION >= 14
	CHECK(frame_stack_top, _PyInterpreterFrame, stackpointer);
	CHECK(thread_executor, PyThreadState, current_executor);
#elif PY_MINOR_VERSION >= 11
	CHECK(frame_stack_top, _PyInterpreterFrame, stacktop);
#endif
#if PY_MINOR_VERSION >= 14 && Py_GIL_DISABLED
	CHECK(frame_copy, _PyInterpreterFrame, tlbc_index);
	CHECK(code_copies, PyCodeObject, co_tlbc);
#endif
}

int main(void)
{
	const struct python_layout *layout = python_layout_for(PY_MINOR_VERSION, Py_GIL_DISABLED);

	if (!layout || !python_value_layout_of(layout) || !python_bytecode_layout_of(layout)) {
		puts("there is no layout for " PY_VERSION);
		return 1;
	}
#if PY_MINOR_VERSION < 11
	CHECK(thread_frame, PyThreadState, frame);
	CHECK(frame_code, PyFrameObject, f_code);
	CHECK(frame_previous, PyFrameObject, f_back);
	CHECK(code_name, PyCodeObject, co_name);
	CHECK(code_constants, PyCodeObject, co_consts);
	CHECK(frame_instruction, PyFrameObject, f_lasti);
	CHECK(function_code, PyFunctionObject, func_code);
	CHECK(function_name, PyFunctionObject, func_qualname);
#else
	CHECK(code_bytecode, PyCodeObject, co_code_adaptive);
	CHECK(thread_exc_info, PyThreadState, exc_info);
	CHECK(frame_previous, _PyInterpreterFrame, previous);
	CHECK(frame_owner, _PyInterpreterFrame, owner);
	CHECK(code_name, PyCodeObject, co_qualname);
	CHECK(code_first_traceable, PyCodeObject, _co_firsttraceable);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	CHECK(thread_frame, PyThreadState, cframe);
	CHECK(cframe_frame, _PyCFrame, current_frame);
	CHECK(frame_code, _PyInterpreterFrame, f_code);
	CHECK(frame_instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
	CHECK(thread_frame, PyThreadState, current_frame);
	CHECK(frame_code, _PyInterpreterFrame, f_executable);
	CHECK(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION <= 11
	CHECK(thread_raised, PyThreadState, curexc_type);
#elif PY_MINOR_VERSION >= 12
	CHECK(thread_raised, PyThreadState, current_exception);
#endif
#if PY_MINOR_VERSION == 8
	CHECK(generations, _PyRuntimeState, gc.generations);
	check("PYTHON_3_8_STATE_AT", PYTHON_3_8_STATE_AT,
	      offsetof(_PyRuntimeState, gilstate.tstate_current));
#elif PY_MINOR_VERSION < 11
	CHECK(generations, PyInterpreterState, gc.generations);
#endif
#if PY_MINOR_VERSION < 10
	CHECK(code_lines, PyCodeObject, co_lnotab);
#else
	CHECK(code_lines, PyCodeObject, co_linetable);
#endif
	CHECK(thread_id, PyThreadState, thread_id);
	CHECK(code_flags, PyCodeObject, co_flags);
	CHECK(code_line, PyCodeObject, co_firstlineno);
	CHECK(code_file, PyCodeObject, co_filename);
	CHECK(object_size, PyVarObject, ob_size);
	CHECK(object_size, PyASCIIObject, length);
	CHECK(string_state, PyASCIIObject, state);
	CHECK(string_data, PyUnicodeObject, data);
	CHECK(type_dealloc, PyTypeObject, tp_dealloc);
	check("string_data", layout->string_data, sizeof(PyCompactUnicodeObject));
	check("string_ascii_data", layout->string_ascii_data, sizeof(PyASCIIObject));
	check("string_state_shift", layout->string_state_shift, string_kind_shift());
	check_values(python_value_layout_of(layout));
	check_bytecode(python_bytecode_layout_of(layout));
	return differences != 0;
}
