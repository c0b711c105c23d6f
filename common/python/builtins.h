/* The Python names of the C functions in an interpreter or an extension module, found from the
 * tables in its data, so that a stripped file has them too. Addresses are the module's own. */
#pragma once

#include "common/python/layouts.h"
#include "common/symbols/module.h"

struct python_builtins;

/* Returns NULL, quickly, for a module that is neither. `layout` is that of the interpreter that
 * has loaded it. The module must outlive the result. */
struct python_builtins *python_builtins_open(struct module *module,
					     const struct python_layout *layout);

/* The same for a program that embeds an interpreter, and may define modules of its own. */
struct python_builtins *python_builtins_open_host(struct module *module,
						  const struct python_layout *layout);
void python_builtins_close(struct python_builtins *builtins);

/* "sorted", "math.sqrt" or "re.Pattern.sub" if such a function starts at the address; else NULL.
 * One that types share has all its names, as in "generator.send|coroutine.send". */
const char *python_builtin_at(struct python_builtins *builtins, uint64_t address);

/* Whether that function has several owners, so that its first argument decides its name. */
bool python_builtin_is_shared(const struct python_builtins *builtins, uint64_t address);

/* Its name as a member of the type with this tp_name, or NULL if it is none. */
const char *python_builtin_of(struct python_builtins *builtins, uint64_t address, const char *type);

/* Whether a direct call of that function, from the code at `caller`, may be on Python's behalf and
 * not just the interpreter's own use of it. `caller` is 0 for a direct jump. */
bool python_builtin_may_be_meant(const struct python_builtins *builtins, uint64_t address,
				 uint64_t caller);

/* Code in an extension module that the replay has to hook. Each is 0 if it has none. */
struct python_extension {
	uint64_t ufunc_call;	/* numpy: entered once for each call of a ufunc, which is in rdi */
	uint16_t ufunc_name_at; /* where a ufunc keeps the pointer to its name */
	struct code_range greenlet_switch; /* greenlet: slp_switch, which moves rsp and rbp */
};

/* Depends on the file alone. It is asked of every module, so the answer for most is quick. */
struct python_extension python_extension_find(struct module *module);
