/* Which modules are the C library or the dynamic loader, by their names. */
#pragma once

#include <stdbool.h>

/* The name is a module's soname, or else its file's name. musl's one file is both things. */

/* True for glibc's or musl's libc, and for libm, libmvec, libpthread, libdl and librt. */
bool system_file_is_c_library(const char *name);

bool system_file_is_loader(const char *name);
