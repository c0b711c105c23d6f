/* Follows each exception of a Python process from its first raise to where it ends. */
#include "replayer/moments/raises.h"

#include "replayer/state/python/values.h"
#include "replayer/state/source_text.h"

#include <string.h>

static const char *const programs[] = { "<module>", "_run_module_as_main" };
static const char *const phases[] = { "<startup>", "<shutdown>" };
static const char *const runners[] = { "/unittest/", "/_pytest/", "/pluggy/", "/doctest.py",
				       "/multiprocessing/" };

/* These steer a program, and are no failures. */
static const char *const signals[] = { "StopIteration", "StopAsyncIteration",
				       "GeneratorExit", "CancelledError",
				       "SystemExit",	"SkipTest",
				       "Skipped",	"XFailed" };

struct flight {
	struct raise raise;
	bool is_in_own_code; /* where it was last seen */
	size_t escape;	     /* its index plus one, or 0 */
};

struct tracker {
	struct raises found;
	uint32_t image;
	const struct manifest_checkpoint *from;
	bool lists_escapes;
	struct map flights; /* by origin, whose address a later exception may get */
};

static bool is_among(const char *name, const char *const *names, size_t count)
{
	while (count--)
		if (strcmp(name, names[count]) == 0)
			return true;
	return false;
}

static bool is_own(const struct listener *listener, const struct open_call *call)
{
	const struct function *function = listener_function(listener, call);

	return function->kind == KIND_PYTHON && source_is_own(function->src, NULL);
}

static bool is_runner(const struct function *function)
{
	for (size_t i = 0; function->kind == KIND_PYTHON && function->src && i < COUNT_OF(runners);
	     i++)
		if (strstr(function->src, runners[i]))
			return true;
	return false;
}

/* The interpreter has other outermost calls, as to find the script or to print a traceback. */
static bool is_program(const struct listener *listener, const struct open_call *call)
{
	const struct function *function = listener_function(listener, call);

	if (function->kind != KIND_PYTHON ||
	    !is_among(function->name, programs, COUNT_OF(programs)))
		return false;
	while ((call = open_call_parent(call))) {
		function = listener_function(listener, call);
		if (function->kind == KIND_PYTHON ||
		    is_among(function->name, phases, COUNT_OF(phases)))
			return false;
	}
	return true;
}

static bool is_followed(const struct listener *listener)
{
	const struct tracker *tracker = listener->context;

	return replay_view_image(listener_view(listener)) == tracker->image;
}

/* The exception of a look that has stopped its process. */
struct reading {
	struct peek peek;
	struct python_process python;
	uint64_t value;
	char *text; /* NULL if it cannot be read */
};

static void reading_init(struct reading *reading, const struct listener *listener,
			 const struct look *look)
{
	const struct replay_view *view = listener_view(listener);

	*reading = (struct reading){ .peek.tracee = view->tracee, .value = look->event.value };
	if (look->regs && python_process_find(&reading->python, &reading->peek, view->space))
		reading->text =
			python_exception_text(&reading->python, look->event.type, reading->value);
}

static void reading_deinit(struct reading *reading)
{
	free(reading->text);
	peek_deinit(&reading->peek);
}

/* One that has not been made an object yet is known by its text. */
static bool reading_is_a(const struct reading *reading, const char *type)
{
	return (strcspn(reading->text, ":") == strlen(type) &&
		strncmp(reading->text, type, strlen(type)) == 0) ||
	       python_object_is_a(&reading->python, reading->value, type);
}

static bool is_failure(const struct reading *reading)
{
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		if (reading_is_a(reading, signals[i]))
			return false;
	return true;
}

static void add_escape(struct listener *listener, const struct open_call *call,
		       const struct look *look, struct flight *flight)
{
	struct tracker *tracker = listener->context;
	struct reading reading;

	reading_init(&reading, listener, look);
	if (reading.text && is_failure(&reading)) {
		struct escape escape = { flight->raise, xstrdup(reading.text), 0,
					 reading_is_a(&reading, "AssertionError"), false };

		for (; call; call = open_call_parent(call)) {
			escape.own_depth += is_own(listener, call);
			escape.is_for_runner |= is_runner(listener_function(listener, call));
		}
		vec_push(&tracker->found.escapes, escape);
		flight->escape = tracker->found.escapes.count;
	}
	reading_deinit(&reading);
}

static void follow_escape(struct listener *listener, const struct open_call *call,
			  const struct look *look, struct flight *flight)
{
	struct tracker *tracker = listener->context;
	const bool was_in_own_code = flight->is_in_own_code;

	flight->is_in_own_code = is_own(listener, call);
	if (flight->is_in_own_code && flight->escape) {
		struct escape *escape = &tracker->found.escapes.items[flight->escape - 1];

		free(escape->text);
		escape->text = NULL;
		flight->escape = 0;
	}
	if (was_in_own_code && !flight->is_in_own_code)
		add_escape(listener, call, look, flight);
}

static struct flight *flight_of(struct listener *listener, const struct open_call *call,
				const struct look *look)
{
	struct tracker *tracker = listener->context;
	struct flight *flight = map_get_pointer(&tracker->flights, look->event.origin);
	const bool is_fresh = look->event.flags & RAISE_IS_FRESH;

	if (flight && !is_fresh)
		return flight;
	if (!flight) {
		flight = xmalloc(sizeof *flight);
		map_set_pointer(&tracker->flights, look->event.origin, flight);
	}

	/* A checkpoint does not say how many points its own tick has had. */
	const bool is_doubtful = tracker->from && tracker->from->ticks == look->moment.ticks;

	*flight = (struct flight){ .raise = { look->moment, is_fresh && !is_doubtful,
					      is_own(listener, call) } };
	return flight;
}

static void take_ending(struct listener *listener, const struct look *look, struct raise raise)
{
	struct raises *found = &((struct tracker *)listener->context)->found;
	struct reading reading;

	reading_init(&reading, listener, look);
	if (reading.text) {
		found->last = raise;
		found->text = xstrdup(reading.text);
		found->thread = xstrdup(replay_view_thread(listener_view(listener)));
		found->is_exit = reading_is_a(&reading, "SystemExit");
	}
	reading_deinit(&reading);
}

static void hear_look(struct listener *listener, const struct open_call *call,
		      const struct look *look)
{
	const struct tracker *tracker = listener->context;

	if (!look->event.origin || tracker->found.text || !is_followed(listener))
		return;

	struct flight *flight = flight_of(listener, call, look);

	if (look->event.kind == LOOK_PYTHON_UNCAUGHT && is_program(listener, call))
		take_ending(listener, look, flight->raise);
	else if (tracker->lists_escapes)
		follow_escape(listener, call, look, flight);
}

static void forget_ending(struct raises *raises)
{
	free(raises->text);
	free(raises->thread);
	raises->text = raises->thread = NULL;
}

/* A program that embeds the interpreter may run one script after another. */
static void hear_open(struct listener *listener, const struct open_call *call)
{
	struct tracker *tracker = listener->context;

	if (!is_program(listener, call) || !is_followed(listener))
		return;
	tracker->found.has_program = true;
	forget_ending(&tracker->found);
}

static void hear_end(struct listener *listener)
{
	if (is_followed(listener))
		listener_leave(listener);
}

static bool has_runner(const struct function_table *functions)
{
	for (function_id id = 1; id < functions_limit(functions); id++)
		if (is_runner(functions_get(functions, id)))
			return true;
	return false;
}

struct raises raises_follow(const struct search *search, const struct census_image *image,
			    const struct manifest_checkpoint *from, bool lists_escapes)
{
	const unsigned looks = LOOK_BIT(LOOK_PYTHON_RAISE) | LOOK_BIT(LOOK_PYTHON_UNCAUGHT);
	struct tracker tracker = { .image = image->number,
				   .from = from,
				   .lists_escapes = lists_escapes };
	struct listener listener = { .context = &tracker,
				     .open = hear_open,
				     .looks = looks,
				     .stops =
					     lists_escapes ? looks : LOOK_BIT(LOOK_PYTHON_UNCAUGHT),
				     .python = hear_look,
				     .image_end = hear_end };
	struct tree tree = { .functions = functions_create() };
	struct builder *builder = builder_create(&tree, BUILD_FOR_LISTENERS);

	builder_listen(builder, &listener);

	const struct replay_observer observer = builder_observer(builder, 1);

	replay_set_window(search->replay,
			  (struct replay_window){ .has_from = from, .from = from ? from->id : 0 });
	replay_run(search->replay, &observer);
	replay_set_window(search->replay, (struct replay_window){ 0 });
	tracker.found.has_runner = has_runner(tree.functions);
	builder_destroy(builder);
	functions_destroy(tree.functions);
	tree_deinit(&tree);
	map_deinit_with_values(&tracker.flights);
	return tracker.found;
}

void raises_deinit(struct raises *raises)
{
	forget_ending(raises);
	vec_each(escape, &raises->escapes)
		free(escape->text);
	vec_free(&raises->escapes);
}
