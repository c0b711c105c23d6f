/* Which calls listeners hear, and when an image pays for them.
 *
 * With a focus, an image sleeps outside the chosen calls: it runs as it would with no listeners,
 * but for a stop where one of those begins. Waking and falling asleep cost about as much as a few
 * stops, so it stays awake for a little while after each. */
#include "common/base/fast_paths.h"
#include "replayer/build/frames.h"

enum {
	INTERVAL_MIN = 1 << 12, /* ticks */
	INTERVAL_MAX = 1 << 18,
	IDLE_STOPS_MAX = 16,
};

enum focus_role {
	FOCUS_UNASKED,
	FOCUS_NONE,
	FOCUS_ROOT,
	FOCUS_HOLDER, /* a root is inlined in it */
};

struct function_facts {
	enum focus_role role;
	uint64_t heard; /* how many of its calls */
};

struct focus {
	struct entries entries;
	VEC(struct function_facts) functions;
};

void builder_focus(struct builder *builder, const struct function_choice *roots)
{
	if (!builder->listeners || !fast_path_is_on(FAST_PATH_FOCUS))
		return;
	builder->focus = xcalloc(1, sizeof *builder->focus);
	entries_init(&builder->focus->entries, roots);
}

void focus_destroy(struct focus *focus)
{
	if (!focus)
		return;
	entries_deinit(&focus->entries);
	vec_free(&focus->functions);
	free(focus);
}

static struct function_facts *facts_of(const struct builder *builder, function_id id)
{
	struct focus *focus = builder->focus;
	const struct function_choice *choice = &focus->entries.choice;

	while (focus->functions.count <= id)
		vec_push(&focus->functions, (struct function_facts){ 0 });

	struct function_facts *facts = &focus->functions.items[id];

	if (facts->role == FOCUS_UNASKED)
		facts->role = choice->includes(choice->context,
					       functions_get(builder->tree->functions, id))
				      ? FOCUS_ROOT
				      : FOCUS_NONE;
	return facts;
}

bool focus_is_root(struct builder *builder, function_id function)
{
	return !builder->focus || facts_of(builder, function)->role != FOCUS_NONE;
}

bool builder_missed_roots(const struct builder *builder)
{
	for (function_id id = 1; builder->focus && id < builder->counts.count; id++) {
		const struct function_facts *facts = facts_of(builder, id);

		if (facts->role == FOCUS_ROOT && facts->heard < builder->counts.items[id] &&
		    functions_get(builder->tree->functions, id)->kind != KIND_SYSCALL)
			return true;
	}
	return false;
}

void focus_note_open(struct traced_image *image, const struct open_call *call)
{
	if (image->builder->focus)
		facts_of(image->builder, call->function)->heard += !call->is_inherited;
	image->attention.open_calls++;
	image->attention.was_busy = true;
	image->attention.idle_stops = 0;
}

void focus_note_close(struct traced_image *image)
{
	image->attention.open_calls--;
}

void focus_turn_to(struct traced_image *image)
{
	struct builder *builder = image->builder;

	builder->audience = image->attention.is_awake ? builder->listeners : NULL;
	/* They open and close frames without telling. */
	builder->takes_shortcuts = builder->may_take_shortcuts && !builder->audience;
	if (builder->listeners)
		builder->listeners->image = image;
}

/* An image that is awake has the spots of its listeners, and sees where holders begin. */
static bool has_any_spot(void *context, const struct code_origin *origin)
{
	struct builder *builder = context;

	if (!origin)
		return false;
	vec_each(each, &builder->listeners->listeners)
		if ((*each)->has_spots && (*each)->has_spots(*each, origin))
			return true;
	return false;
}

static bool has_spot(void *context, const struct code_origin *origin, uint64_t address)
{
	struct builder *builder = context;

	vec_each(each, &builder->listeners->listeners)
		if ((*each)->is_spot && (*each)->is_spot(*each, origin, address))
			return true;
	return builder->focus &&
	       entries_at(&builder->focus->entries, origin, address) & ENTRY_OF_HOLDER;
}

static void wake(struct traced_image *image)
{
	struct builder *builder = image->builder;
	struct audience *audience = builder->listeners;
	struct sight *sight = replay_view_sight(image->view);

	if (!audience->spots.serial)
		audience->spots =
			(struct code_spots){ code_spots_serial(), builder, has_any_spot, has_spot };
	image->attention = (struct attention){ .is_awake = true, .interval = INTERVAL_MIN };
	sight->kinds = audience->looks | (builder->focus ? LOOK_BIT(LOOK_PYTHON_CODE) : 0);
	sight->stops = audience->stops;
	sight->marks = CODE_MARKS;
	replay_view_tailor(image->view, audience->flavour, &audience->spots);
	if (builder->focus)
		replay_view_look_after(image->view, INTERVAL_MIN);
	focus_turn_to(image);
}

static void fall_asleep(struct traced_image *image)
{
	const unsigned entries = LOOK_BIT(LOOK_SPOT) | LOOK_BIT(LOOK_PYTHON_CALL);
	struct sight *sight = replay_view_sight(image->view);

	image->attention.is_awake = false;
	sight->kinds = entries | LOOK_BIT(LOOK_PYTHON_CODE);
	sight->stops = entries;
	sight->marks = 0;
	replay_view_tailor(image->view, 0, &image->builder->focus->entries.spots);
	replay_view_look_after(image->view, UINT64_MAX);
	focus_turn_to(image);
}

/* A fork, or a process that a checkpoint restores, may be inside a root. */
void focus_begin_image(struct traced_image *image)
{
	if (image->builder->listeners)
		wake(image);
}

static void look_at_time(struct traced_image *image)
{
	struct attention *attention = &image->attention;

	audience_catch_up(image->builder->listeners);
	if (!attention->open_calls && !attention->was_busy) {
		fall_asleep(image);
		return;
	}
	attention->was_busy = false;
	attention->interval = MIN(attention->interval * 2, INTERVAL_MAX);
	replay_view_look_after(image->view, attention->interval);
}

/* Whether the look is at the beginning of a call that listeners want and have not heard of. */
static bool begins_root(struct traced_image *image, const struct look *look)
{
	struct builder *builder = image->builder;
	const struct code_area *area = space_area_at(image->space, GUEST(look->event.pc));
	struct running_call call;

	if (look->event.kind == LOOK_PYTHON_CALL)
		return !image->attention.is_awake;
	if (look->event.kind != LOOK_SPOT || !area)
		return false;

	const unsigned entry =
		entries_at(&builder->focus->entries, area->origin, look->event.pc - area->bias);

	if (!entry || !builder_running_call(image->view, &call) || image->thread->stack->innermost)
		return false;
	if (entry & ENTRY_OF_HOLDER && !focus_is_root(builder, call.function))
		facts_of(builder, call.function)->role = FOCUS_HOLDER;
	return focus_is_root(builder, call.function);
}

static void mark_code(struct traced_image *image, uint64_t code)
{
	const function_id function = builder_python_function(image->view, code);

	if (function && focus_is_root(image->builder, function))
		replay_view_sight(image->view)->new_marks = MARK_CALLS;
}

static void hear_root(struct traced_image *image, const struct look *look)
{
	struct audience *audience = image->builder->listeners;

	if (!image->attention.is_awake && look->regs) {
		wake(image);
		replay_view_sight(image->view)->wants_arguments =
			look->event.kind == LOOK_SPOT && audience->flavour & FLAVOUR_VALUES;
	}
	if (!image->attention.is_awake || !image->thread || !image->thread->stack)
		return;
	image->thread->stack->has_untold = true;
	audience_catch_up(audience);
}

void focus_look(void *context, struct replay_view *view, const struct look *look)
{
	struct builder *builder = context;
	struct traced_image *image = view->state;
	struct attention *attention = &image->attention;

	focus_turn_to(image);
	if (builder->focus && look->event.kind == LOOK_PYTHON_CODE) {
		mark_code(image, look->event.value);
		return;
	}
	if (builder->focus && look->event.kind == LOOK_TIME && look->regs) {
		look_at_time(image);
		return;
	}
	if (builder->focus && begins_root(image, look))
		hear_root(image, look);
	if (!attention->is_awake)
		return;
	audience_look(builder->listeners, look);
	if (builder->focus && look->regs && !attention->open_calls &&
	    ++attention->idle_stops > IDLE_STOPS_MAX)
		fall_asleep(image);
}
