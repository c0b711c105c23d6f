/* Keeps an image's command, and the system call that each of its threads is in. */
#include "common/base/text.h"
#include "common/syscalls/syscalls.h"
#include "replayer/build/stacks/private.h"

#include <errno.h>
#include <json-c/json.h>
#include <string.h>
#include <sys/syscall.h>

struct thread_note {
	char *name;
	bool is_in_call; /* also if a signal has interrupted it, until the thread goes on */
	uint64_t number;
};

static void remove_thread(struct image_notes *notes, uint64_t serial)
{
	struct thread_note *thread = map_get_pointer(&notes->threads, serial);

	if (!thread)
		return;
	if (thread == notes->running)
		notes->running = NULL;
	free(thread->name);
	free(thread);
	map_set(&notes->threads, serial, 0);
}

/* A thread's id begins with that of the one that made it, so the process has the lowest. */
static struct thread_note *add_thread(struct image_notes *notes, uint32_t serial, const char *name)
{
	struct thread_note *thread = xcalloc(1, sizeof *thread);

	remove_thread(notes, serial);
	thread->name = xstrdup(name);
	map_set_pointer(&notes->threads, serial, thread);
	if (!notes->process || strverscmp(name, notes->process) < 0) {
		free(notes->process);
		notes->process = xstrdup(name);
	}
	return thread;
}

void image_notes_init(struct image_notes *notes, const struct image_notes *parent,
		      const struct record_spawn *spawn)
{
	*notes = (struct image_notes){ 0 };
	if (!parent)
		return;
	notes->command = json_object_get(parent->command);
	notes->running = add_thread(notes, spawn->serial, spawn->name);
}

void image_notes_deinit(struct image_notes *notes)
{
	for (size_t i = 0; i < notes->threads.capacity; i++) {
		struct thread_note *thread = (void *)(uintptr_t)notes->threads.slots[i].value;

		if (thread)
			free(thread->name);
		free(thread);
	}
	map_deinit(&notes->threads);
	json_object_put(notes->command);
	free(notes->process);
}

static void take_command(struct image_notes *notes, const char *words, const struct record *record)
{
	const char *end = (const char *)record + record->size;

	json_object_put(notes->command);
	notes->command = json_object_new_array();
	for (const char *word = words; word < end; word = strchr(word, 0) + 1)
		json_object_array_add(notes->command, text_to_json(word));
}

static bool is_interruption(int64_t result)
{
	return result == -EINTR || result == RESTART_IF_ASKED || result == RESTART_IF_UNHANDLED ||
	       result == RESTART_BLOCK;
}

static void note_progress(struct thread_note *thread, const struct record *record)
{
	const struct record_syscall *call = (const void *)record;

	if (record->kind == RECORD_SYSCALL) {
		thread->is_in_call = true;
		if (call->number != SYS_restart_syscall || !thread->number)
			thread->number = call->number;
	} else if (record->kind == RECORD_RESULT) {
		thread->is_in_call &=
			is_interruption((int64_t)((const struct record_value *)record)->value);
	} else if (record->kind == RECORD_REGISTERS && record->detail == REGISTERS_PARKED) {
		thread->number = ((const struct record_registers *)record)->regs.gpr[GPR_RAX];
	} else if (record->kind == RECORD_REGISTERS || record->kind == RECORD_POINT) {
		thread->is_in_call = false;
	}
}

void image_notes_add(struct image_notes *notes, const struct record *record)
{
	const struct record_image *image = (const void *)record;
	const struct record_parked *parked = (const void *)record;
	const struct record_spawn *spawn = (const void *)record;

	if (record->kind == RECORD_IMAGE) {
		take_command(notes, strchr(image->strings, 0) + 1, record);
		notes->running = add_thread(notes, image->serial, image->strings);
	} else if (record->kind == RECORD_STATE) {
		take_command(notes, ((const struct record_state *)record)->command, record);
	} else if (record->kind == RECORD_PARKED) {
		notes->running = add_thread(notes, parked->serial, parked->name);
		notes->running->is_in_call = record->detail == POINT_SYSCALL;
	} else if (record->kind == RECORD_SPAWN && record->detail != SPAWN_FORK) {
		add_thread(notes, spawn->serial, spawn->name);
	} else if (record->kind == RECORD_THREAD) {
		notes->running = map_get_pointer(&notes->threads,
						 ((const struct record_value *)record)->value);
	} else if (notes->running) {
		note_progress(notes->running, record);
	}
}

/* The table leaves some calls to be judged by their arguments. One of those that has not returned
 * is blocked. */
static bool may_block(uint64_t number)
{
	const struct syscall_row *row = syscall_row(number);

	return row && (row->flags & SYSCALL_MAY_BLOCK || number == SYS_futex ||
		       number == SYS_fcntl || number == SYS_ioctl);
}

const char *image_notes_syscall(const struct image_notes *notes, const char *thread)
{
	for (size_t i = 0; i < notes->threads.capacity; i++) {
		const struct thread_note *note = (void *)(uintptr_t)notes->threads.slots[i].value;

		if (!note || !note->is_in_call || strcmp(note->name, thread) != 0)
			continue;
		return may_block(note->number) ? syscall_row(note->number)->name : NULL;
	}
	return NULL;
}
