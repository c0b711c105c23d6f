/* Reads a stopped thread's stack, and picks the frame that the user would call its place. */
#include "replayer/flow/scene.h"

#include "common/base/text.h"
#include "common/symbols/module.h"
#include "common/symbols/spots.h"
#include "replayer/state/python/values.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define IMPORTLIB_PREFIX "<frozen importlib"

enum {
	FRAMES_SEARCHED = 4096,
	ENTRY_STEPS_MAX = 1 << 13,
};

static const char *const compilers[] = {
	"Py_CompileString*", "_Py_CompileString*", "PyRun_String*",
	"_PyRun_String*",    "PyMarshal_Read*",	   "*PyAST_Compile*",
	"*PyParser_*",	     "builtin_compile*",   NULL
};

/* realloc is not here, since the program's own data pass through it. */
static const char *const allocators[] = { "malloc",
					  "calloc",
					  "free",
					  "cfree",
					  "__libc_malloc",
					  "__libc_calloc",
					  "__libc_free",
					  "aligned_alloc",
					  "posix_memalign",
					  "*PyObject_Malloc",
					  "*PyMem_Malloc",
					  "pymalloc_alloc*",
					  "operator new*",
					  "operator delete*",
					  NULL };

struct flow_site site_copy(const struct flow_site *site)
{
	struct flow_site copy = *site;

	copy.thread = text_copy(site->thread);
	copy.function = text_copy(site->function);
	copy.src = text_copy(site->src);
	return copy;
}

void site_deinit(struct flow_site *site)
{
	free(site->thread);
	free(site->function);
	free(site->src);
	*site = (struct flow_site){ 0 };
}

bool site_equals(const struct flow_site *a, const struct flow_site *b)
{
	if (strcmp(a->thread, b->thread) != 0 || !a->src != !b->src)
		return false;
	if (a->src)
		return strcmp(a->src, b->src) == 0;

	const char *offset = strrchr(a->function, '+');

	return offset ? !strncmp(a->function, b->function, (size_t)(offset - a->function) + 1)
		      : !strcmp(a->function, b->function);
}

static const struct code_area *area_of(const struct scene *scene, size_t index)
{
	const struct code_area *area = space_area_at(
		scene->view->space, GUEST(scene->stack.native.frames.items[index].pc));

	return area && area->origin ? area : NULL;
}

const char *scene_function(const struct scene *scene, size_t index)
{
	const struct code_area *area = area_of(scene, index);

	if (!area)
		return "";

	struct module *module = area->origin->module;
	const uint64_t address = scene->stack.native.frames.items[index].pc - area->bias;

	return module_name_at(module, module_code_at(module, address).owner);
}

const struct python_stack_frame *scene_python_top(const struct scene *scene)
{
	vec_each(frame, &scene->stack.python.frames)
		if (frame->code)
			return frame;
	return NULL;
}

static char *python_file(const struct scene *scene, const struct python_stack_frame *frame)
{
	const struct python_process *python = &scene->reader->python;

	return python_process_text(python, python_code_file(&python->reader, frame->code));
}

static bool take_python(struct scene *scene, const struct flow_run *run,
			const struct python_stack_frame *frame)
{
	const struct python_process *python = &scene->reader->python;
	AUTO_FREE char *file = python_file(scene, frame);
	struct flow_site *site = &scene->site;

	if (!run->internals && !source_is_own(file, NULL))
		return false;
	scene->python = frame;
	scene->native = frame->native;
	site->function =
		python_process_text(python, python_code_name(&python->reader, frame->code));
	site->src = xasprintf("%s:%d", file, python_frame_line(&python->reader, frame->address));
	site->text = run->texts ? source_text_of_python(run->texts, site->src) : NULL;
	site->is_python = true;
	site->is_direct = frame == scene_python_top(scene);
	return true;
}

/* Code that was inlined from a library's header belongs to the line that called it. */
static bool take_native(struct scene *scene, const struct flow_run *run, size_t index)
{
	const struct code_area *area = area_of(scene, index);

	if (!area || (!run->internals && !source_is_own(NULL, area->origin->module)))
		return false;

	struct module *module = area->origin->module;
	const uint64_t address = scene->stack.native.frames.items[index].pc - area->bias;
	char *src = module_line_at(module, address);
	const struct inlined *inlined = src ? module_inlined_at(module, address) : NULL;

	while (src && !run->internals && !source_is_own(src, module)) {
		free(src);
		src = inlined ? position_text(inlined->call) : NULL;
		inlined = inlined ? inlined->parent : NULL;
	}
	if (!src)
		return false;
	scene->native = index;
	scene->site.function = xstrdup(inlined ? inlined->name : scene_function(scene, index));
	scene->site.src = src;
	scene->site.text =
		run->texts ? source_text_of_native(run->texts, src, module, address) : NULL;
	scene->site.is_direct = !index;
	return true;
}

static void take_offset(struct scene *scene, size_t index)
{
	const struct code_area *area = area_of(scene, index);
	const uint64_t pc = scene->stack.native.frames.items[index].pc;

	scene->native = index;
	scene->site.is_direct = !index;
	if (!area) {
		scene->site.function = xasprintf("%#" PRIx64, pc);
		return;
	}

	const uint64_t start = module_code_at(area->origin->module, pc - area->bias).owner;
	const int64_t offset = (int64_t)(pc - area->bias - start);

	scene->site.function = xasprintf("%s%s0x%" PRIx64, scene_function(scene, index),
					 offset < 0 ? "-" : "+", (uint64_t)llabs(offset));
}

static bool take_line(struct scene *scene, const struct flow_run *run)
{
	const __typeof__(scene->stack.python.frames) *frames = &scene->stack.python.frames;
	size_t python = 0;

	for (size_t i = 0; i < MIN(scene->stack.native.frames.count, FRAMES_SEARCHED); i++) {
		for (; python < frames->count && frames->items[python].native <= i; python++)
			if (frames->items[python].code &&
			    take_python(scene, run, &frames->items[python]))
				return true;
		if (take_native(scene, run, i))
			return true;
		if (run->internals && area_of(scene, i)) {
			take_offset(scene, i);
			return true;
		}
	}
	return false;
}

/* The outermost frame is the entry point, which every call of the C library's own has under it. */
static bool is_bare_own(const struct scene *scene, size_t index)
{
	const struct code_area *area = area_of(scene, index);
	const struct native_frame *frame = &scene->stack.native.frames.items[index];

	if (!area || (index && !frame->slot && scene->stack.native.trust != STACK_SHORT))
		return false;

	struct module *module = area->origin->module;

	return module_code_at(module, frame->pc - area->bias).role != CODE_STUB &&
	       (source_is_own(NULL, module) ||
		(module_is_program(module) && !module_is_c_library(module) &&
		 !module_is_loader(module) && !scene->reader->python.interpreter));
}

static enum site_grade choose_site(struct scene *scene, const struct flow_run *run)
{
	if (take_line(scene, run))
		return SITE_LINE;
	for (size_t i = 0; i < MIN(scene->stack.native.frames.count, FRAMES_SEARCHED); i++)
		if (is_bare_own(scene, i)) {
			take_offset(scene, i);
			return SITE_BARE;
		}
	take_offset(scene, 0);
	return SITE_FOREIGN;
}

void scene_init(struct scene *scene, const struct flow_run *run, struct replay *replay)
{
	struct replay_view *view = replay_view(replay);
	const char *thread = replay_view_thread(view);
	struct stack_reader *reader = stack_reader_open(view);
	const struct guest_regs regs = replay_regs(replay);
	const uint64_t fs_base = replay_view_fs_base(view);

	*scene = (struct scene){ view,
				 reader,
				 regs,
				 fs_base,
				 stack_read(reader, &regs, fs_base, NULL),
				 .site.thread = xstrdup(thread ? thread : "") };
	scene->site.grade = choose_site(scene, run);
}

void scene_deinit(struct scene *scene)
{
	site_deinit(&scene->site);
	thread_stack_deinit(&scene->stack);
	stack_reader_close(scene->reader);
}

struct native_scope scene_scope(const struct scene *scene, size_t index)
{
	return native_scope_of_frame(scene->view, &scene->reader->peek, &scene->stack.native, index,
				     NULL, scene->fs_base);
}

static size_t find_inside(const struct scene *scene, size_t outer, const char *const *globs)
{
	for (size_t i = MIN(outer, FRAMES_SEARCHED); i--;)
		for (const char *const *glob = globs; *glob; glob++)
			if (fnmatch(*glob, scene_function(scene, i), 0) == 0)
				return i;
	return SIZE_MAX;
}

size_t scene_find_callee(const struct scene *scene, const char *const *globs)
{
	return find_inside(scene,
			   scene->site.grade == SITE_FOREIGN ? scene->stack.native.frames.count
							     : scene->native,
			   globs);
}

size_t scene_find_allocator(const struct scene *scene)
{
	return scene_find_callee(scene, allocators);
}

bool python_file_is_importlib(const char *file)
{
	return strncmp(file, IMPORTLIB_PREFIX, strlen(IMPORTLIB_PREFIX)) == 0;
}

bool scene_is_loading(const struct scene *scene)
{
	const struct python_stack_frame *top = scene_python_top(scene);

	if (!scene->reader->python.interpreter || (scene->site.src && !scene->python))
		return false;
	if (!top)
		return true;

	AUTO_FREE char *file = python_file(scene, top);

	return python_file_is_importlib(file) ||
	       find_inside(scene, top->native, compilers) != SIZE_MAX;
}

char *scene_environ_key(const struct scene *scene)
{
	const struct python_process *python = &scene->reader->python;
	const struct python_stack_frame *top = scene_python_top(scene);

	if (!top || top == scene->python)
		return NULL;

	struct python_variables arguments =
		python_frame_variables(python, top->address, PYTHON_ARGUMENT);
	const struct python_variable *items = arguments.items;
	const bool is_lookup = arguments.count >= 2 && !strcmp(items[1].name, "key") &&
			       python_object_is_a(python, items[0].object, "_Environ") &&
			       python_object_is_a(python, items[1].object, "str");
	char *key = is_lookup ? python_process_text(python, items[1].object) : NULL;

	python_variables_deinit(&arguments);
	return key;
}

struct call_search {
	struct watched_range slot;
	struct moment call;
	bool is_found;
};

static void watch_slot(void *context, struct replay_view *view, const struct replay_view *parent,
		       const struct record_spawn *spawn)
{
	struct call_search *search = context;

	(void)parent, (void)spawn;
	replay_view_sight(view)->kinds = LOOK_BIT(LOOK_ACCESS);
	replay_view_watch(view, &search->slot, 1);
	replay_view_tailor(view, FLAVOUR_STORES, NULL);
}

static void note_store(void *context, struct replay_view *view, const struct look *look)
{
	struct call_search *search = context;

	(void)view;
	search->call = look->moment;
	search->is_found = true;
}

bool flow_find_call(const struct flow_run *run, struct moment now, uint64_t slot,
		    struct moment *call)
{
	struct call_search search = { .slot = { slot, slot + sizeof slot } };
	const struct replay_observer observer = { .context = &search,
						  .reads_modules = true,
						  .begin = watch_slot,
						  .look = note_store,
						  .look_context = &search };

	timeline_search_back(run->timeline, now, &observer, &search.is_found);
	*call = search.call;
	return search.is_found;
}

struct open_callee scene_open_callee(const struct scene *scene, const char *const *globs)
{
	const size_t index = scene_find_callee(scene, globs);

	if (index == SIZE_MAX)
		return (struct open_callee){ 0 };

	const struct native_frame *frame = &scene->stack.native.frames.items[index];
	const struct code_area *area = area_of(scene, index);

	return (struct open_callee){
		frame->slot,
		module_code_at(area->origin->module, frame->pc - area->bias).owner + area->bias
	};
}

/* The call may have gone to the loader first, or to a function that ended in a jump. */
struct replay *flow_visit_entry(const struct flow_run *run, struct moment now,
				struct open_callee callee)
{
	struct moment call;
	struct replay *replay = flow_find_call(run, now, callee.slot, &call)
					? timeline_visit(run->timeline, call)
					: NULL;

	if (!replay)
		return NULL;
	for (size_t i = 0; i < ENTRY_STEPS_MAX && replay_step(replay) == ARRIVED; i++) {
		const struct guest_regs regs = replay_regs(replay);

		if (regs.pc == callee.start && regs.gpr[GPR_RSP] == callee.slot)
			return replay;
	}
	replay_close(replay);
	return NULL;
}

bool site_at(const struct flow_run *run, struct moment moment, struct flow_site *site)
{
	struct replay *replay = timeline_visit(run->timeline, moment);
	struct scene scene;

	if (!replay)
		return false;
	scene_init(&scene, run, replay);
	*site = site_copy(&scene.site);
	scene_deinit(&scene);
	replay_close(replay);
	return true;
}
