/* Finds the vDSO of a new program, through which the runtime reads clocks. */
#include "recorder/recorder.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

uint32_t vdso_clock_offset(void)
{
	void *library = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
	const void *function = library ? dlsym(library, "__vdso_clock_gettime") : NULL;

	return function ? (uint32_t)((uintptr_t)function - getauxval(AT_SYSINFO_EHDR)) : 0;
}

void vdso_note_mapping(struct image *image, const struct mapping *mapping)
{
	struct vdso *vdso = &image->control->vdso;
	const bool is_code = !strcmp(mapping->path, "[vdso]");

	/* Its code may have been moved without its data. */
	if (image->process.moved_end ||
	    (!is_code && strncmp(mapping->path, "[vvar", strlen("[vvar")) != 0))
		return;
	vdso->start = vdso->start ?: mapping->start;
	vdso->end = mapping->end;
	if (is_code && image->recorder->clock_offset)
		vdso->clock = mapping->start + image->recorder->clock_offset;
}
