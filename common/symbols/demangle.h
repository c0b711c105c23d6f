/* C++ and Rust names, demangled in bounded time and space. */
#pragma once

/* The name with no parameter list and no hash, valid until the next call. NULL if it is not
 * mangled, or expands beyond all reason. Not for two threads at once; it uses SIGVTALRM while it
 * runs. */
const char *demangle(const char *name);
