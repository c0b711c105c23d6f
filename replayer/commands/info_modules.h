/* The files of code that a trace maps, and where their names would come from. */
#pragma once

#include "common/base/alloc.h"
#include "common/trace/files.h"

struct info_module {
	struct file_hash hash;
	char *name, *path;
	const char *names; /* as module_names_source */
	bool lacks_names;
};

typedef VEC(struct info_module) info_module_list;

/* Lists each once, in the order of mapping. Whatever is damaged is passed over in silence. */
void info_modules_init(info_module_list *modules, int trace_fd, uint32_t images);
void info_modules_deinit(info_module_list *modules);
