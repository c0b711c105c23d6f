/* Explains what system calls wrote and returned. */
#include "replayer/flow/inputs/private.h"

#include <string.h>
#include <sys/syscall.h>

enum {
	ERRNO_MAX = 4095
};

/* The origins of what calls write, where that is not the call itself. */
static const struct {
	uint32_t number;
	enum origin_kind kind;
	bool is_result_too;
} special_calls[] = {
	{ SYS_clock_gettime, ORIGIN_CLOCK, false }, { SYS_gettimeofday, ORIGIN_CLOCK, false },
	{ SYS_time, ORIGIN_CLOCK, true },	    { SYS_times, ORIGIN_CLOCK, true },
	{ SYS_getrusage, ORIGIN_CLOCK, false },	    { SYS_adjtimex, ORIGIN_CLOCK, false },
	{ SYS_clock_adjtime, ORIGIN_CLOCK, false }, { SYS_getitimer, ORIGIN_CLOCK, false },
	{ SYS_timer_gettime, ORIGIN_CLOCK, false }, { SYS_timerfd_gettime, ORIGIN_CLOCK, false },
	{ SYS_getrandom, ORIGIN_RANDOM, false },    { SYS_getcwd, ORIGIN_DIRECTORY, true },
};

static struct origin origin_of_call(const struct system_call *call, bool is_result)
{
	const struct syscall_row *row = syscall_row(call->number);
	struct origin origin = { .kind = ORIGIN_SYSCALL,
				 .name = row ? row->name : NULL,
				 .path = call->path,
				 .moment = call->moment };

	if (call->result < 0 && call->result >= -ERRNO_MAX) {
		origin.error = (int)-call->result;
		return origin;
	}
	for (size_t i = 0; i < COUNT_OF(special_calls); i++)
		if (special_calls[i].number == call->number &&
		    (!is_result || special_calls[i].is_result_too))
			origin.kind = special_calls[i].kind;
	return origin;
}

static const struct system_call *call_at(const struct image_inputs *image, struct moment moment)
{
	const size_t index = COUNT_BEFORE(&image->calls, moment);

	if (index == image->calls.count || moment_compare(image->calls.items[index].moment, moment))
		return NULL;
	return &image->calls.items[index];
}

struct origin inputs_explain_result(const struct inputs *inputs, struct moment call)
{
	const struct image_inputs *image = inputs_image(inputs, call.image);
	const struct system_call *found = image ? call_at(image, call) : NULL;

	/* A fork begins inside its parent's call. */
	if (!found && image && image->parent && image->census->is_fork &&
	    !moment_compare(call, image->birth))
		found = call_at(image->parent, image->birth);
	if (found)
		return origin_of_call(found, true);
	return (struct origin){ .kind = ORIGIN_SYSCALL, .moment = call };
}

static struct input_call describe(const struct system_call *call)
{
	return (struct input_call){ .origin = origin_of_call(call, false),
				    .number = call->number,
				    .serial = call->serial,
				    .args = { call->args[0], call->args[1] },
				    .result = call->result,
				    .path_address = call->path_address,
				    .path_size = call->path_size };
}

bool inputs_call(const struct inputs *inputs, uint32_t image, size_t index, struct input_call *call)
{
	const struct image_inputs *found = inputs_image(inputs, image);

	if (!found || index >= found->calls.count)
		return false;
	*call = describe(&found->calls.items[index]);
	return true;
}

bool inputs_call_at(const struct inputs *inputs, struct moment moment, struct input_call *call)
{
	const struct image_inputs *image = inputs_image(inputs, moment.image);
	const struct system_call *found = image ? call_at(image, moment) : NULL;

	if (found)
		*call = describe(found);
	return found;
}

size_t inputs_call_bytes(const struct inputs *inputs, struct moment call, void *to, size_t size)
{
	const struct image_inputs *image = inputs_image(inputs, call.image);
	const struct system_call *found = image ? call_at(image, call) : NULL;

	if (!found || !found->piece_count)
		return 0;

	const struct piece *piece = &image->pieces.items[found->first_piece];
	uint64_t part = MIN(size, piece->size);
	const uint8_t *bytes = contents_at(inputs, piece->place, &part);

	if (bytes)
		memcpy(to, bytes, part);
	return part;
}

/* Looks for the last write to the first of some bytes, and shortens them to what it covers. */
struct write_search {
	const struct image_inputs *image;
	struct span memory;
	const char *name; /* if it has no call */
	const struct system_call *call;
	uint64_t skip;
	uint32_t take; /* NONE unless it is data */
};

static bool covers(struct write_search *search, uint64_t address, uint64_t size)
{
	struct span *memory = &search->memory;

	if (memory->address < address) {
		memory->size = MIN(memory->size, address - memory->address);
		return false;
	}
	if (memory->address - address >= size)
		return false;
	search->skip = memory->address - address;
	memory->size = MIN(memory->size, size - search->skip);
	return true;
}

static void search_call(struct write_search *search, const struct system_call *call)
{
	uint32_t take = call->first_take;

	for (uint32_t i = 0; i < call->piece_count; i++) {
		const struct piece *piece = &search->image->pieces.items[call->first_piece + i];

		if (covers(search, piece->address, piece->size)) {
			search->call = call;
			search->take = piece->is_data ? take : NONE;
		}
		take += piece->is_data;
	}
}

static void search_moment(struct write_search *search, struct moment moment)
{
	const struct image_inputs *image = search->image;
	const struct system_call *call = call_at(image, moment);

	if (call)
		search_call(search, call);
	for (size_t i = COUNT_BEFORE(&image->late_writes, moment); i < image->late_writes.count;
	     i++) {
		const struct late_write *late = &image->late_writes.items[i];

		if (moment_compare(late->moment, moment))
			break;
		if (late->call == NONE && covers(search, late->address, late->size)) {
			search->name = late->name;
			search->call = NULL;
		} else if (late->call != NONE && !search->call) {
			search_call(search, &image->calls.items[late->call]);
		}
	}
}

static void explain_found(const struct inputs *inputs, const struct write_search *search,
			  source_list *sources)
{
	const struct system_call *call = search->call;
	struct source source = { search->memory.address, search->memory.size,
				 .origin = origin_of_call(call, false) };

	if (call->channel && search->take < call->channel->takes.count) {
		explain_take(inputs, call->channel, &call->channel->takes.items[search->take],
			     search->skip, search->memory, sources);
		return;
	}
	source.origin.offset = search->skip;
	sources_add(sources, source);
}

static bool manages_memory(const struct system_call *call)
{
	const struct syscall_row *row = call ? syscall_row(call->number) : NULL;

	return row && row->flags & SYSCALL_MEMORY;
}

void inputs_explain_write(const struct inputs *inputs, struct moment call, uint64_t address,
			  uint64_t size, source_list *sources)
{
	const struct image_inputs *image = inputs_image(inputs, call.image);
	const struct moment after = { call.image, call.points + 1, call.ticks, 0 };

	while (size) {
		struct write_search search = { .image = image, .memory = { address, size } };

		if (image)
			search_moment(&search, call);
		if (search.call)
			explain_found(inputs, &search, sources);
		else if (!search.name && image && manages_memory(call_at(image, call)))
			inputs_explain_untouched(inputs, after, address, search.memory.size,
						 sources);
		else
			sources_add(sources,
				    (struct source){
					    address, search.memory.size,
					    .origin = { .kind = ORIGIN_SYSCALL,
							.name = search.name ?: ORIGIN_NAME_SHARED,
							.moment = call } });
		address += search.memory.size;
		size -= search.memory.size;
	}
}
