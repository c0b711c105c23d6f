/* An address space that runs under the translator, for recording or for replay.
 *
 * What goes wrong is left in the process's `failure`. After that it can only be ended. */
#pragma once

#include "common/tracee/maps.h"
#include "common/translate/space.h"

/* A runtime's flat binary. */
struct runtime_binary {
	const uint8_t *bytes;
	size_t size;
};

struct process {
	const struct runtime_symbols *symbols;
	struct shared_memory memory; /* from CONTROL_AT on */
	struct control *control;
	struct code_space space;
	int socket; /* our end of the socket that is its descriptor 0; -1 if it opens our files */
	struct tracee_proxy proxy;	 /* for its threads, if it has no socket */
	uint64_t moved_start, moved_end; /* what exec had put in the region's way */
	struct failure *failure;
};

struct process_plan {
	struct runtime_binary runtime;
	size_t control_size;
	struct code_cache *cache;
	int socket;
	struct failure *failure;
};

/* Puts the runtime into a tracee that has just been through exec. Returns false on failure. */
bool process_init(struct process *process, struct tracee *tracee, const struct process_plan *plan);

/* Gives a newly forked tracee control memory of its own, starting as a copy of its parent's. */
bool process_init_fork(struct process *process, struct tracee *tracee, const struct process *parent,
		       struct failure *failure);

/* Also takes one that is all zeros, or has failed to start. */
void process_deinit(struct process *process);

/* Where something that exec put at this address is now. */
uint64_t process_address_after_exec(const struct process *process, uint64_t address);

/* Moves a mapping that the kernel has just placed in the region, and fills the region's holes so
 * that no other can follow. Returns its new address, or a negative errno. */
int64_t process_move_out_of_region(const struct process *process, struct tracee *tracee,
				   uint64_t address, uint64_t size);

/* Maps shared memory at an offset in the region. */
void process_attach(struct process *process, struct tracee *tracee,
		    const struct shared_memory *memory, uint64_t at, int protection);

/* Likewise for a file of ours, anywhere. */
void process_map_shared(const struct process *process, struct tracee *tracee, int fd,
			const struct mapping *where);

/* Sends a descriptor for host_receive_descriptor. */
void process_send_descriptor(int socket, int fd);

/* Replaces the socket that it has by this pair: our end, then its own. */
void process_change_socket(struct process *process, struct tracee *tracee, const int ends[2]);

/* Makes a stopped tracee run a system call, and leaves it stopped with its registers as they were.
 * Whatever call it was stopped in is dropped. A new process that results is left stopped. */
int64_t process_syscall(const struct process *process, struct tracee *tracee, uint64_t number,
			const uint64_t args[6]);

/* Maps a thread's area, and returns the address of its `struct runtime_thread`. */
guest_addr process_map_thread(const struct process *process, struct tracee *tracee, uint32_t slot);

/* Makes it run from another cache, from its next lookup on. */
void process_change_cache(struct process *process, struct tracee *tracee, struct code_cache *cache);

/* Deals with HOST_TRANSLATE or HOST_CODE_CHANGED. The caller resumes the tracee. */
void process_serve_code(struct process *process, struct tracee *tracee);

/* Code that runs the instruction at pc as translate_step says; 0 if the instruction would fault. */
cache_addr process_translate_step(struct process *process, struct tracee *tracee, guest_addr pc,
				  guest_addr limit);

/* The program's registers, as the runtime saved them for the running thread. */
void process_saved_regs(const struct process *process, struct tracee *tracee,
			struct guest_regs *regs);

/* The program's registers at a fault. Returns false if it is the runtime that faulted. */
bool process_fault_regs(const struct process *process, const struct user_regs_struct *machine,
			struct guest_regs *regs);

/* Arranges for the running thread to enter the runtime with these as the program's registers, once
 * it is resumed. `machine` supplies the segment registers and their bases. */
void process_enter_runtime(const struct process *process, struct tracee *tracee,
			   const struct user_regs_struct *machine, const struct guest_regs *regs,
			   enum runtime_entry entry);

void regs_from_machine(struct guest_regs *regs, const struct user_regs_struct *machine);

/* Also marks the thread as being in no system call. */
void regs_to_machine(const struct guest_regs *regs, struct user_regs_struct *machine);

/* Whether the signal is the processor's answer to an instruction. */
bool siginfo_is_fault(const siginfo_t *info);

/* hotline.c */

struct hotline_use {
	bool is_on;
	unsigned skipped, to_skip; /* chances to listen */
};

void hotline_init(struct hotline_use *use);

/* For a process that has just been resumed with a translation: makes the next ones while it runs,
 * until it stops asking or any tracee stops. `prepare`, unless it is NULL, comes before each. */
void hotline_serve(struct hotline_use *use, struct process *process, struct tracee *tracee,
		   void (*prepare)(void *context), void *context);
