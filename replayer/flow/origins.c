/* Ranks and joins the ends of a slice, and cuts paths that run on into machinery.
 *
 * Only a visit tells that a path has entered a compiler, an allocator or getenv. So the best ends
 * are surveyed, cuts are made on their paths, and all are ranked again. */
#include "replayer/flow/origins.h"

#include <fnmatch.h>
#include <string.h>

enum {
	INPUTS_LISTED = 6,
	CONSTANTS_LISTED = 3,
	ROUNDS_MAX = 4,
	PATHS_SURVEYED = 10,
	CLOSE_SAMPLES = 400,
	LOOSE_SAMPLES = 24,
	NAME_MAX_BYTES = 256,
	GETENV_STEPS_MAX = 1 << 16,
};

/* What a cut stops. Each kind stops all that those before it do. */
enum cut_kind {
	CUT_LOADING,   /* constants */
	CUT_ALLOCATOR, /* and the random bytes that guard its lists; under Python, everything */
	CUT_ABSENT,    /* everything */
	CUT_KINDS
};

/* What a node inherits from those between it and its seed. */
struct lineage {
	uint32_t seed;
	bool has_branch;	 /* that chose a library's constant */
	uint32_t cut[CUT_KINDS]; /* the nearest to the seed of each kind, plus 1; or 0 */
};

struct judge {
	struct survey *survey;
	struct findings *findings;
	struct map cuts[CUT_KINDS]; /* by node; for CUT_ABSENT, the variable's name */
	struct map judged;  /* the ends whose paths have been surveyed: with how many samples */
	struct map getenvs; /* the nodes whose calls have been looked at */
	struct lineage *lineages;
};

static const char *const address_calls[] = { "brk", "mmap", "mremap" };

static const struct flow_node *node_of(const struct judge *judge, uint32_t node)
{
	return &judge->survey->slice->nodes.items[node];
}

static void trace_lineages(struct judge *judge)
{
	for (uint32_t i = 0; i < judge->survey->slice->nodes.count; i++) {
		const uint32_t parent = node_of(judge, i)->parent;
		struct lineage *lineage = &judge->lineages[i];

		*lineage = parent < i ? judge->lineages[parent] : (struct lineage){ .seed = i };
		lineage->has_branch |=
			node_of(judge, i)->flags & FLOW_DECIDES && node_of(judge, i)->weakness;
		for (size_t kind = 0; kind < CUT_KINDS; kind++)
			if (!lineage->cut[kind] && map_get(&judge->cuts[kind], i))
				lineage->cut[kind] = i + 1;
	}
}

static bool is_named(const char *text, const char *glob)
{
	return text && fnmatch(glob, text, 0) == 0;
}

/* Whether it only says where things lie in memory, as the headers that the loader reads do. */
static bool is_layout(const struct origin *origin)
{
	if (origin->kind == ORIGIN_FILE)
		return is_named(origin->path, "*.so") || is_named(origin->path, "*.so.[0-9]*");
	for (size_t i = 0; origin->kind == ORIGIN_SYSCALL && i < COUNT_OF(address_calls); i++)
		if (is_named(origin->name, address_calls[i]))
			return !origin->error;
	return false;
}

/* Whether the bytes are the text of a Python program, which is code and not input. */
static bool is_python_code(const struct judge *judge, const struct flow_end *end)
{
	const struct sample *sample = survey_sample(judge->survey, end->node);
	const struct origin *origin = &end->origin;

	if (origin->kind == ORIGIN_FILE)
		return is_named(origin->path, "*.pyc") ||
		       (sample ? sample->is_loading
			       : judge->survey->subject->has_interpreter &&
					 is_named(origin->path, "*.py"));
	if (origin->kind != ORIGIN_ARGUMENT || !sample || !sample->is_loading)
		return false;

	const struct census_image *image = census_image(inputs_census(judge->survey->run->inputs),
							node_of(judge, end->node)->moment.image);

	return image && origin->index && origin->index <= image->command.count &&
	       is_named(image->command.items[origin->index - 1], "-*c");
}

static enum finding_class class_of_constant(const struct judge *judge, const struct flow_end *end)
{
	const struct sample *sample = survey_sample(judge->survey, end->node);

	if (node_of(judge, end->node)->flags & FLOW_POINTER)
		return FINDING_OWN;
	if (sample)
		return sample->site.is_direct && sample->site.grade && !sample->site.is_python
			       ? FINDING_OWN
			       : FINDING_LIBRARY;
	return end->origin.path && source_is_own(end->origin.path, NULL) &&
			       !is_named(end->origin.path, "*python3*")
		       ? FINDING_OWN
		       : FINDING_LIBRARY;
}

static const struct flow_site *oldest_site(const struct judge *judge, uint32_t node)
{
	const struct flow_site *best = NULL;

	for (;; node = node_of(judge, node)->parent) {
		const struct sample *sample = survey_sample(judge->survey, node);

		if (sample && !sample->is_saving &&
		    sample->site.grade > (best ? best->grade : SITE_FOREIGN))
			best = &sample->site;
		if ((best && best->grade == SITE_LINE) || node_of(judge, node)->parent >= node)
			return best;
	}
}

static void apply_cuts(const struct judge *judge, struct finding *finding)
{
	const struct lineage *lineage = &judge->lineages[finding->node];
	const bool is_allocators =
		finding->origin.kind == ORIGIN_RANDOM || judge->survey->subject->has_interpreter;
	const enum cut_kind first = finding->class != FINDING_INPUT ? CUT_LOADING
				    : is_allocators		    ? CUT_ALLOCATOR
								    : CUT_ABSENT;

	for (enum cut_kind kind = first; kind < CUT_KINDS; kind++) {
		if (!lineage->cut[kind] || lineage->cut[kind] - 1 > finding->node)
			continue;
		finding->node = lineage->cut[kind] - 1;
		finding->is_absent = kind == CUT_ABSENT;
		finding->class = finding->is_absent ? FINDING_INPUT : FINDING_OWN;
		finding->origin = (struct origin){ .kind = ORIGIN_CODE };
		if (finding->is_absent)
			finding->origin =
				(struct origin){ ORIGIN_ENV,
						 .name = map_get_pointer(&judge->cuts[kind],
									 finding->node) };
	}
}

static struct finding finding_of(const struct judge *judge, const struct flow_end *end)
{
	struct finding finding = { end->origin, FINDING_INPUT, end->node,
				   judge->lineages[end->node].seed,
				   .bytes = MAX(end->origin.size, 1) };

	if (is_python_code(judge, end)) {
		finding.origin = (struct origin){ .kind = ORIGIN_CODE };
		finding.class = FINDING_OWN;
	} else if (end->origin.kind == ORIGIN_CODE) {
		finding.class = class_of_constant(judge, end);
	} else if (end->origin.kind == ORIGIN_UNINITIALISED) {
		finding.class = FINDING_OWN;
	} else if (is_layout(&end->origin)) {
		finding.class = FINDING_LIBRARY;
	}
	apply_cuts(judge, &finding);
	finding.weakness = node_of(judge, finding.node)->weakness;
	finding.is_by_branch = judge->lineages[finding.node].has_branch;
	finding.is_pointer = finding.origin.kind == ORIGIN_CODE &&
			     node_of(judge, finding.node)->flags & FLOW_POINTER;
	if (finding.origin.kind == ORIGIN_FILE)
		finding.line = inputs_line_of(judge->survey->run->inputs, &finding.origin);
	if (survey_sample(judge->survey, finding.node))
		finding.site = oldest_site(judge, finding.node);
	return finding;
}

static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : ORDER(!!a, !!b);
}

static int first_order(const int *orders, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (orders[i])
			return orders[i];
	return 0;
}

/* A call that succeeded mostly gives a count or a descriptor, which says least. */
static int standing(const struct finding *finding)
{
	if (finding->origin.kind == ORIGIN_SYSCALL)
		return finding->origin.error ? -1 : 1;
	return 0;
}

static int compare_ranks(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	const int orders[] = { ORDER(a->class, b->class),
			       ORDER(a->weakness, b->weakness),
			       ORDER(standing(a), standing(b)),
			       ORDER(a->seed, b->seed),
			       ORDER(b->is_pointer, a->is_pointer),
			       a->class == FINDING_INPUT ? 0 : ORDER(!a->site, !b->site),
			       ORDER(b->bytes, a->bytes),
			       a->is_pointer ? ORDER(b->node, a->node) : ORDER(a->node, b->node) };

	return first_order(orders, COUNT_OF(orders));
}

static bool has_line_as_name(const struct finding *finding)
{
	return finding->origin.kind == ORIGIN_CODE || finding->origin.kind == ORIGIN_UNINITIALISED;
}

static int compare_places(const struct judge *judge, const struct finding *a,
			  const struct finding *b)
{
	if (a->site && b->site)
		return a->site->src || b->site->src ? compare_texts(a->site->src, b->site->src)
						    : strcmp(a->site->function, b->site->function);
	if (a->site || b->site)
		return ORDER(!a->site, !b->site);
	return ORDER(node_of(judge, a->node)->moment.pc, node_of(judge, b->node)->moment.pc);
}

/* 0 for two that are to be joined. */
static int compare_identities(const struct judge *judge, const struct finding *a,
			      const struct finding *b)
{
	if (a->origin.kind != b->origin.kind)
		return ORDER(a->origin.kind, b->origin.kind);
	/* An object has one origin. The later constants on its way are the tags of pointers. */
	if (a->is_pointer || b->is_pointer)
		return a->is_pointer == b->is_pointer ? ORDER(a->seed, b->seed)
						      : ORDER(a->is_pointer, b->is_pointer);
	if (has_line_as_name(a))
		return compare_places(judge, a, b);

	const int orders[] = { compare_texts(a->origin.name, b->origin.name),
			       compare_texts(a->origin.path, b->origin.path),
			       ORDER(a->origin.index, b->origin.index),
			       ORDER(a->origin.error, b->origin.error), ORDER(a->line, b->line) };

	return first_order(orders, COUNT_OF(orders));
}

static int compare_for_joining(const void *a, const void *b, void *judge)
{
	const int order = compare_identities(judge, a, b);

	return order ? order : compare_ranks(a, b);
}

static void join(struct finding *best, const struct finding *other)
{
	if (other->weakness != best->weakness || has_line_as_name(best))
		return;
	best->bytes += other->bytes;
	best->origin.offset = MIN(best->origin.offset, other->origin.offset);
}

static void rank(struct judge *judge)
{
	__typeof__(judge->findings->list) *list = &judge->findings->list;
	size_t kept = 0;

	trace_lineages(judge);
	list->count = 0;
	vec_each(end, &judge->survey->slice->ends)
		vec_push(list, finding_of(judge, end));
	if (!list->count)
		return;
	qsort_r(list->items, list->count, sizeof *list->items, compare_for_joining, judge);
	vec_each(finding, list) {
		if (kept && !compare_identities(judge, &list->items[kept - 1], finding))
			join(&list->items[kept - 1], finding);
		else
			list->items[kept++] = *finding;
	}
	list->count = kept;
	qsort(list->items, list->count, sizeof *list->items, compare_ranks);
}

static char *read_text(struct replay *replay, uint64_t address)
{
	struct peek peek = { .tracee = replay_view(replay)->tracee };
	char text[NAME_MAX_BYTES + 1] = { 0 };

	peek_bytes(&peek, address, text, NAME_MAX_BYTES);
	peek_deinit(&peek);
	return xstrdup(text);
}

/* The name that a call of getenv did not find, which the caller frees; or NULL. */
static char *name_not_found(const struct flow_run *run, struct moment inside,
			    struct open_callee getenv)
{
	struct replay *replay = flow_visit_entry(run, inside, getenv);

	if (!replay)
		return NULL;

	AUTO_FREE char *name = read_text(replay, replay_regs(replay).gpr[GPR_RDI]);
	bool is_null = false;

	replay_run_to(replay, inside);
	for (size_t i = 0; i < GETENV_STEPS_MAX && replay_step(replay) == ARRIVED; i++) {
		const struct guest_regs regs = replay_regs(replay);

		if (regs.gpr[GPR_RSP] == getenv.slot + sizeof getenv.slot) {
			is_null = !regs.gpr[GPR_RAX];
			break;
		}
	}
	replay_close(replay);
	return is_null ? xstrdup(name) : NULL;
}

/* Takes over the name, which may be NULL. */
static void cut_absent(struct judge *judge, uint32_t node, char *name)
{
	if (!name)
		return;
	vec_push(&judge->findings->names, name);
	map_set_pointer(&judge->cuts[CUT_ABSENT], node, name);
}

static void cut_at_getenv(struct judge *judge, const node_list *path)
{
	vec_each(node, path) {
		const struct sample *sample = survey_sample(judge->survey, *node);

		if (!sample || sample->is_saving || !sample->getenv.slot)
			continue;
		if (!map_get(&judge->getenvs, *node))
			cut_absent(judge, *node,
				   name_not_found(judge->survey->run, node_of(judge, *node)->moment,
						  sample->getenv));
		map_set(&judge->getenvs, *node, true);
		return;
	}
}

/* A constant that came out of os.environ.get without having been stored there is its default. */
static void cut_at_environ(struct judge *judge, const node_list *path)
{
	const struct sample *lookup = NULL;
	uint32_t at = 0;

	vec_each(node, path) {
		const struct sample *sample = survey_sample(judge->survey, *node);

		if (!sample || sample->is_saving || sample->is_loading)
			continue;
		if (lookup && sample->site.is_python &&
		    !site_equals(&sample->site, &lookup->site) && sample->environ_key)
			return;
		if (!lookup && sample->environ_key) {
			lookup = sample;
			at = *node;
		}
	}
	if (lookup && !map_get(&judge->cuts[CUT_ABSENT], at))
		cut_absent(judge, at, xstrdup(lookup->environ_key));
}

/* A value may pass through the interpreter's own work on its way from one line to another, as into
 * a new thread. So the cut is at the first such stretch beyond the user's oldest instruction. */
static void cut_at_loading(struct judge *judge, const node_list *path)
{
	uint32_t last_own = UINT32_MAX, cut = UINT32_MAX;

	vec_each(node, path) {
		const struct sample *sample = survey_sample(judge->survey, *node);

		if (!sample || sample->is_saving)
			continue;
		if (sample->is_loading && cut == UINT32_MAX)
			cut = last_own;
		if (!sample->is_loading && sample->site.grade == SITE_LINE)
			last_own = *node;
		if (!sample->is_loading && sample->site.grade == SITE_LINE &&
		    sample->site.is_direct)
			cut = UINT32_MAX;
	}
	if (cut != UINT32_MAX)
		map_set(&judge->cuts[CUT_LOADING], cut, true);
}

/* A path may begin in the allocator too, when that has found damage. */
static void cut_at_allocator(struct judge *judge, const node_list *path)
{
	const struct flow_site *seed = &judge->survey->subject->site;
	bool has_left = false;

	vec_each(node, path) {
		const struct sample *sample = survey_sample(judge->survey, *node);

		if (!sample || sample->is_saving || node == path->items)
			continue;
		has_left |= !sample->is_allocator || !site_equals(&sample->site, seed);
		if (has_left && sample->is_allocator &&
		    (sample->site.grade || judge->survey->subject->has_interpreter)) {
			map_set(&judge->cuts[CUT_ALLOCATOR], *node, true);
			return;
		}
	}
}

static bool is_worth_listing(const struct findings *findings, const struct finding *finding)
{
	const struct finding *first = findings->list.items;

	if (finding->class == FINDING_INPUT)
		return true;
	if (finding->is_pointer && first->class == FINDING_INPUT && finding->seed == first->seed)
		return false;
	return finding->weakness <= first->weakness &&
	       (finding->class != FINDING_LIBRARY || first->class == FINDING_LIBRARY);
}

struct surveyed_path {
	node_list nodes;
	bool is_constant;
};

/* Returns how many paths were new, or -1 if the timeline has failed. */
static int survey_best(struct judge *judge)
{
	struct surveyed_path paths[PATHS_SURVEYED];
	size_t inputs = 0, taken = 0;
	int count = 0;

	vec_each(finding, &judge->findings->list) {
		const size_t samples = taken ? LOOSE_SAMPLES : CLOSE_SAMPLES;

		if (taken == PATHS_SURVEYED || !is_worth_listing(judge->findings, finding))
			break;
		if (finding->class == FINDING_INPUT && ++inputs > INPUTS_LISTED)
			continue;
		taken++;
		if (map_get(&judge->judged, finding->node) >= samples)
			continue;
		map_set(&judge->judged, finding->node, samples);
		paths[count] =
			(struct surveyed_path){ slice_path(judge->survey->slice, finding->node),
						finding->origin.kind == ORIGIN_CODE };
		survey_want(judge->survey, &paths[count++].nodes, samples);
	}

	const bool is_taken = survey_take(judge->survey);

	for (int i = 0; i < count; i++) {
		cut_at_getenv(judge, &paths[i].nodes);
		cut_at_loading(judge, &paths[i].nodes);
		cut_at_allocator(judge, &paths[i].nodes);
		if (paths[i].is_constant)
			cut_at_environ(judge, &paths[i].nodes);
		vec_free(&paths[i].nodes);
	}
	return is_taken ? count : -1;
}

static void shorten_list(struct findings *findings)
{
	size_t kept = 0, inputs = 0, constants = 0;

	vec_each(finding, &findings->list) {
		const bool is_input = finding->class == FINDING_INPUT;

		if (is_input ? ++inputs <= INPUTS_LISTED
			     : is_worth_listing(findings, finding) && (finding->site || !kept) &&
				       ++constants <= CONSTANTS_LISTED)
			findings->list.items[kept++] = *finding;
	}
	findings->list.count = kept;
	findings->omitted = inputs - MIN(inputs, INPUTS_LISTED);
}

static void put_missing_first(const struct subject *subject, struct findings *findings)
{
	const struct finding missing = { { ORIGIN_ENV, .name = subject->missing_variable },
					 .is_absent = true };

	vec_push(&findings->list, missing);
	memmove(findings->list.items + 1, findings->list.items,
		(findings->list.count - 1) * sizeof missing);
	findings->list.items[0] = missing;
}

bool findings_make(struct survey *survey, struct findings *findings)
{
	struct judge judge = { survey, findings,
			       .lineages = xcalloc(survey->slice->nodes.count + 1,
						   sizeof *judge.lineages) };
	int surveyed = 1;

	*findings = (struct findings){ 0 };
	rank(&judge);
	for (size_t round = 0; round < ROUNDS_MAX && (surveyed = survey_best(&judge)) > 0; round++)
		rank(&judge);
	shorten_list(findings);
	if (survey->subject->missing_variable)
		put_missing_first(survey->subject, findings);
	for (size_t kind = 0; kind < CUT_KINDS; kind++)
		map_deinit(&judge.cuts[kind]);
	map_deinit(&judge.judged);
	map_deinit(&judge.getenvs);
	free(judge.lineages);
	return surveyed >= 0;
}

void findings_deinit(struct findings *findings)
{
	vec_each(name, &findings->names)
		free(*name);
	vec_free(&findings->names);
	vec_free(&findings->list);
}
