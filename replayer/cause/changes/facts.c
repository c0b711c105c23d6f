/* Compares what calls said of the user, the machine and the limits of a process. */
#include "replayer/cause/changes/private.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

/* What a call wrote, with zeros after it. */
struct answer {
	int64_t result;
	size_t size;
	union {
		char text[PATH_MAX + 1];
		struct utsname machine;
		struct rlimit limit;
		struct winsize window;
	};
};

static char *as_number(const struct answer *answer)
{
	return xasprintf("%" PRId64, answer->result);
}

static char *as_mask(const struct answer *answer)
{
	return xasprintf("%04" PRIo64, answer->result);
}

static char *as_text(const struct answer *answer)
{
	return xstrdup(answer->text);
}

static char *as_machine(const struct answer *answer)
{
	return xasprintf("%s, %s %s", answer->machine.nodename, answer->machine.sysname,
			 answer->machine.release);
}

static char *as_limit(const struct answer *answer)
{
	if (!answer->size)
		return NULL;
	return answer->limit.rlim_cur == RLIM_INFINITY ? xstrdup("unlimited")
						       : xasprintf("%lu", answer->limit.rlim_cur);
}

static char *as_window(const struct answer *answer)
{
	return xasprintf("%u columns, %u rows", answer->window.ws_col, answer->window.ws_row);
}

static char *as_processors(const struct answer *answer)
{
	int count = 0;

	for (size_t i = 0; i < answer->size; i++)
		count += __builtin_popcount((uint8_t)answer->text[i]);
	return xasprintf("%d", count);
}

static const struct fact {
	uint32_t number;
	const char *name;
	char *(*value)(const struct answer *answer); /* NULL if the call did not tell it */
} facts[] = {
	{ SYS_getuid, "the user id", as_number },
	{ SYS_geteuid, "the effective user id", as_number },
	{ SYS_getgid, "the group id", as_number },
	{ SYS_getegid, "the effective group id", as_number },
	{ SYS_umask, "the umask", as_mask },
	{ SYS_uname, "the host and its kernel", as_machine },
	{ SYS_getrlimit, "a resource limit", as_limit },
	{ SYS_prlimit64, "a resource limit", as_limit },
	{ SYS_sched_getaffinity, "the number of processors", as_processors },
	{ SYS_ioctl, "the size of the terminal", as_window },
	{ SYS_readlink, "the target of", as_text },
	{ SYS_readlinkat, "the target of", as_text },
};

uint32_t facts_topic(const struct input_call *call)
{
	if (call->number == SYS_ioctl || call->number == SYS_prlimit64 || call->number == SYS_fcntl)
		return call->args[1];
	return call->number == SYS_getrlimit ? call->args[0] : 0;
}

static const struct fact *fact_of(const struct input_call *call)
{
	if (call->number == SYS_ioctl && facts_topic(call) != TIOCGWINSZ)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		if (facts[i].number == call->number)
			return &facts[i];
	return NULL;
}

static char *value_of(const struct inputs *inputs, const struct fact *fact,
		      const struct input_call *call)
{
	struct answer answer = { .result = call->result };

	answer.size = inputs_call_bytes(inputs, call->origin.moment, answer.text, PATH_MAX);
	return fact->value(&answer);
}

struct entry *facts_compare(struct changes *changes, const struct input_call *const calls[SIDES])
{
	const struct fact *fact = fact_of(calls[SIDE_B]);

	if (!fact)
		return NULL;

	AUTO_FREE char *in_a = value_of(inputs_of(changes, SIDE_A), fact, calls[SIDE_A]);
	AUTO_FREE char *in_b = value_of(inputs_of(changes, SIDE_B), fact, calls[SIDE_B]);
	const char *link = fact->value == as_text ? calls[SIDE_B]->origin.path : NULL;

	if (!in_a || !in_b ||
	    !strcmp(start_short_path(changes, SIDE_A, in_a),
		    start_short_path(changes, SIDE_B, in_b)))
		return NULL;
	return entry_add(changes,
			 (struct input_change){
				 .kind = ORIGIN_SYSCALL,
				 .weight = link && !strncmp(link, "/proc/", strlen("/proc/"))
						   ? WEIGHT_NOISE
						   : WEIGHT_USUAL,
				 .is_in = { true, true },
				 .origins = { calls[SIDE_A]->origin, calls[SIDE_B]->origin },
				 .values = { xstrdup(in_a), xstrdup(in_b) },
				 .name = link ? xasprintf("%s %s", fact->name,
							  start_short_path(changes, SIDE_B, link))
					      : xstrdup(fact->name) });
}
