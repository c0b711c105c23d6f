/* With the reader of values, a library through which an interpreter reads its own objects. */
#include "replayer/state/python/values.h"

#include "common/base/text.h"
#include "common/python/value_layouts.h"

#include <json-c/json.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static unsigned damage; /* one read in this many gives something else; 0 for none */

static void copy_own(void *memory, uint64_t address, void *to, size_t size)
{
	static uint64_t earlier[64];
	const struct iovec local = { to, size }, remote = { (void *)address, size };

	memset(to, 0, size);
	process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
	if (!damage || size > sizeof *earlier)
		return;
	memcpy(&earlier[random() % 64], to, size);
	if (random() % damage)
		return;

	const uint64_t choices[] = { earlier[random() % 64], address, -(random() % 3),
				     (uint64_t)random() << random() % 40 };

	memcpy(to, &choices[random() % 4], size);
}

const struct python_process *probe_open(unsigned minor, bool free_threaded, unsigned one_in)
{
	static struct python_process python;

	damage = one_in;
	python.reader = (struct python_reader){ python_layout_for(minor, free_threaded), copy_own };
	return &python;
}

char *probe_variables(const struct python_process *python, uint64_t frame, unsigned which)
{
	struct python_variables variables = python_frame_variables(python, frame, which);
	struct json_object *values = python_variables_to_json(python, &variables, NULL);
	char *text = text_of_json(values);

	vec_each(variable, &variables)
		if (!damage && python_slot_object(python, variable->slot) != variable->object)
			abort();
	json_object_put(values);
	python_variables_deinit(&variables);
	return text;
}

/* The frame that called this, through ctypes. */
uint64_t probe_frame(const struct python_process *python, uint64_t state)
{
	return python_state_frame(&python->reader, state);
}

/* The variables of a copy of that frame, put back to before its first instruction. */
char *probe_at_start(const struct python_process *python, uint64_t frame, const uint64_t *arguments,
		     size_t count)
{
	const struct python_layout *layout = python->reader.layout;
	const size_t slots_at = python_value_layout_of(layout)->frame_slots;
	const uint64_t first = python_frame_code(&python->reader, frame) + layout->code_bytecode;
	uint64_t copy[64] = { 0 };

	memcpy(copy, (void *)frame, slots_at);
	memcpy((char *)copy + slots_at, arguments, count * sizeof *arguments);
	copy[layout->frame_instruction / sizeof *copy] = layout->minor >= 13 ? first : first - 2;
	return probe_variables(python, (uint64_t)copy, PYTHON_FRAME_OWN);
}
