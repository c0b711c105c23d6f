/* Adds leaves. Those of system calls say which file they concern and what came of them. */
#include "common/base/hash.h"
#include "common/syscalls/syscalls.h"
#include "replayer/build/frames.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

void stack_add_leaf(struct builder *builder, struct stack *stack, const struct leaf *leaf)
{
	struct call call = leaf->call;

	builder->counts.items[call.function]++;
	if (builder->audience)
		call.detail = audience_leaf(builder->audience, stack, leaf);
	if (!builder->store)
		return;

	node_id node = store_close(builder->store, &stack->children, stack->children.count, &call);

	store_append(builder->store, &stack->children, stack_top(stack)->base, node, 1);
}

static NOINLINE function_id name_call(struct builder *builder, uint64_t number)
{
	const struct syscall_row *row = syscall_row(number);
	AUTO_FREE char *name = row ? xstrdup(row->name) : xasprintf("syscall_%lu", number);

	return builder_intern(builder, &(struct function){ name, NULL, NULL, KIND_SYSCALL, NULL });
}

static inline function_id function_of(struct builder *builder, uint64_t number)
{
	if (UNLIKELY(number >= SYSCALLS_KEPT))
		return name_call(builder, number);
	if (UNLIKELY(!builder->syscall_functions[number]))
		builder->syscall_functions[number] = name_call(builder, number);
	return builder->syscall_functions[number];
}

static const char *descriptor_path(const struct traced_thread *thread)
{
	const struct record_syscall *call = &thread->syscall.record;
	const struct syscall_row *row = syscall_row(call->number);

	if (!row || !row->fd_arg || (call->number == SYS_mmap && call->args[3] & MAP_ANONYMOUS))
		return NULL;
	return descriptors_get(thread->descriptors, call->args[row->fd_arg - 1]);
}

static NOINLINE void set_path(struct traced_thread *thread, const char *path)
{
	const char *folder = path[0] == '/' ? NULL : descriptor_path(thread);

	free(thread->syscall.path);
	thread->syscall.path =
		folder ? xasprintf("%s%s%s", folder, *path ? "/" : "", path) : xstrdup(path);
}

/* Whether it makes a file or a folder as mkstemp and mkdtemp do. */
static bool makes_fresh_path(const struct record_syscall *record)
{
	const uint64_t number = record->number, exclusive = O_CREAT | O_EXCL;
	const uint64_t *args = record->args + (number == SYS_openat || number == SYS_mkdirat);

	if (number == SYS_open || number == SYS_openat)
		return (args[1] & exclusive) == exclusive && !(args[2] & (S_IRWXG | S_IRWXO));
	return (number == SYS_mkdir || number == SYS_mkdirat) && !(args[1] & (S_IRWXG | S_IRWXO));
}

static NOINLINE void add_detailed_leaf(struct builder *builder, struct traced_thread *thread,
				       const int64_t *result)
{
	struct open_syscall *open = &thread->syscall;
	const struct call_detail detail = {
		.path = open->path ? open->path : descriptor_path(thread),
		.has_ret = result,
		.ret = result ? *result : 0,
		.has_data = open->has_data,
		.is_fresh = result && *result >= 0 && makes_fresh_path(&open->record),
		.data = open->data
	};
	const struct call call = { .function = function_of(builder, open->record.number),
				   .end = result ? END_RETURNED : END_OPEN,
				   .detail = &detail };

	stack_add_leaf(builder, thread->stack,
		       &(struct leaf){ .call = call, .syscall = &open->record });
}

static inline void add_leaf(struct builder *builder, struct traced_thread *thread,
			    const int64_t *result)
{
	if (builder->keeps_details) {
		add_detailed_leaf(builder, thread, result);
		return;
	}

	const function_id function = function_of(builder, thread->syscall.record.number);

	builder->counts.items[function]++;
}

static inline void forget_call(struct open_syscall *open)
{
	if (UNLIKELY(open->path)) {
		free(open->path);
		open->path = NULL;
	}
	open->is_open = open->has_data = false;
	open->data = 0;
}

void syscall_leave_open(struct builder *builder, struct traced_thread *thread)
{
	if (thread->syscall.is_open)
		add_leaf(builder, thread, NULL);
	forget_call(&thread->syscall);
}

static void note_new_descriptor(struct traced_thread *thread, const struct syscall_row *row,
				uint64_t fd)
{
	AUTO_FREE char *kind = xasprintf("<%s>", row->name);

	descriptors_set(thread->descriptors, fd,
			thread->syscall.path ? thread->syscall.path : kind);
}

static NOINLINE void follow_descriptors(struct traced_thread *thread, uint64_t result)
{
	const struct open_syscall *open = &thread->syscall;
	const uint64_t number = open->record.number, *args = open->record.args;
	const struct syscall_row *row = syscall_row(number);
	struct descriptors *table = thread->descriptors;

	if (number == SYS_close) {
		descriptors_set(table, args[0], NULL);
	} else if (number == SYS_close_range && !(args[2] & CLOSE_RANGE_CLOEXEC)) {
		descriptors_close_range(table, (uint32_t)args[0], (uint32_t)args[1]);
	} else if (number == SYS_dup || number == SYS_dup2 || number == SYS_dup3 ||
		   (number == SYS_fcntl &&
		    ((int)args[1] == F_DUPFD || (int)args[1] == F_DUPFD_CLOEXEC))) {
		descriptors_set(table, result, descriptors_get(table, args[0]));
	} else if (number == SYS_pipe || number == SYS_pipe2 || number == SYS_socketpair) {
		const char *kind = number == SYS_socketpair ? "<socket>" : "<pipe>";

		descriptors_set(table, (uint32_t)open->first_words, kind);
		descriptors_set(table, open->first_words >> 32, kind);
	} else if (row && row->flags & SYSCALL_OPENS) {
		note_new_descriptor(thread, row, result);
	}
}

static NOINLINE void on_write(struct open_syscall *open, const struct record_write *write)
{
	size_t size = write->head.size - sizeof *write;

	memcpy(&open->first_words, write->bytes, MIN(size, sizeof open->first_words));
	if (write->head.detail & WRITE_DATA) {
		open->data = hash_64(write->bytes, size, open->data);
		open->has_data = true;
	}
}

/* A window may start before a new thread's first turn, with the thread in its parent's call. */
static bool is_birth(uint64_t number, int64_t result)
{
	return !result && (number == SYS_clone || number == SYS_clone3 || number == SYS_fork ||
			   number == SYS_vfork);
}

/* After RESTART_ALWAYS the call has not been made, and will be once a signal is out of the way. */
static NOINLINE void on_result(struct builder *builder, struct traced_thread *thread,
			       int64_t result)
{
	if (result != RESTART_ALWAYS && !is_birth(thread->syscall.record.number, result))
		add_leaf(builder, thread, &result);
	if (result >= 0 && builder->keeps_details)
		follow_descriptors(thread, (uint64_t)result);
	forget_call(&thread->syscall);
}

void syscall_on_record(struct traced_image *image, const struct record *record)
{
	struct traced_thread *thread = image->thread;
	struct open_syscall *open = &thread->syscall;

	if (record->kind == RECORD_SYSCALL) {
		forget_call(open);
		open->record = *(const struct record_syscall *)record;
		open->is_open = true;
	} else if (!open->is_open) {
		return;
	} else if (record->kind == RECORD_PATH && image->builder->keeps_details) {
		set_path(thread, ((const struct record_path *)record)->path);
	} else if (record->kind == RECORD_WRITE && image->builder->keeps_details) {
		on_write(open, (const void *)record);
	} else if (record->kind == RECORD_RESULT) {
		on_result(image->builder, thread,
			  (int64_t)((const struct record_value *)record)->value);
	} else if (record->kind == RECORD_REGISTERS && record->detail != REGISTERS_PARKED) {
		forget_call(open); /* rt_sigreturn, which the signal's node stands for */
	}
}
