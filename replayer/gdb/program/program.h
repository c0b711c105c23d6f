/* What a debugger asks about the program and its libraries, answered from the trace's own files. */
#pragma once

#include "common/symbols/elf_file.h"
#include "replayer/gdb/debuggee/debuggee.h"

/* loaded.c */

/* A file that the debuggee has mapped as code. `module` is NULL if there is none such. */
struct loaded_file {
	struct module *module;
	const struct stored_file *file;
	uint64_t bias;
};

struct loaded_file program_main(const struct debuggee *debuggee);
struct loaded_file program_loader(const struct debuggee *debuggee);

/* The file that a `struct link_map` of the dynamic loader stands for. */
struct loaded_file program_library(const struct debuggee *debuggee, uint64_t link_map);

/* The first segment of a type. Returns false if it has none. */
bool program_segment(struct loaded_file loaded, uint32_t type, Elf64_Phdr *segment);

/* The address of a symbol that any loaded file exports, or 0. */
uint64_t program_export(const struct debuggee *debuggee, const char *name);

/* A word of memory; 0 if it is not there. */
uint64_t program_word(const struct debuggee *debuggee, uint64_t address);

/* The loader's `struct r_debug`, or 0. */
uint64_t program_rendezvous(const struct debuggee *debuggee);

typedef VEC(uint64_t) link_maps;

/* The loader's list, which starts with the program. The caller frees it. */
link_maps program_link_maps(const struct debuggee *debuggee);

/* The absolute, printable path by which a debugger knows a file. The caller frees it. */
char *program_served_path(const char *recorded);

/* The path that the program gives for its loader, or NULL. The caller frees it. */
char *program_interpreter(const struct debuggee *debuggee);

/* documents.c: each appends. */

void program_write_auxv(const struct debuggee *debuggee, packet_text *text);
void program_write_name(const struct debuggee *debuggee, packet_text *text);
void program_write_libraries(const struct debuggee *debuggee, packet_text *text);

/* As /proc/PID/maps. */
void program_write_maps(const struct debuggee *debuggee, packet_text *text);

/* thread_local.c */

/* Where a thread has a file's thread-local variables. `link_map` is 0 for a static program.
 * Returns 0 if the thread has none yet, or the C library is not known. */
uint64_t program_thread_block(const struct debuggee *debuggee, uint64_t fs_base, uint64_t link_map);

/* files.c: what a debugger can open. That is the trace's files of code, and their debug files. */

struct served_file {
	bool is_open;
	const uint8_t *bytes;
	uint64_t size;
	uint32_t identity;	  /* differs between contents */
	packet_text made;	  /* owns the bytes, if they were made for it */
	struct debug_file *debug; /* or this does */
};

/* Returns false if there is no such file. */
bool served_file_open(struct served_file *file, const struct debuggee *debuggee, const char *path);
void served_file_close(struct served_file *file);
