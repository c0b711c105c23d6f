/* Chooses among the instances that touch an address. */
#include "common/symbols/row_owners.h"

enum {
	MAX_CANDIDATES = 2 * MAX_INLINED_DEPTH,
	LINE_SHIFT = 32,
};

struct row_owner {
	const struct inlined *inlined; /* NULL for the function itself */
	uint32_t entered;	       /* the number of its entry at this address, or 0 */
	uint32_t current;	       /* the same, or of the latest entry inside it */
};

static struct row_owner *find_candidate(struct row_owners *owners, const struct inlined *inlined)
{
	vec_each(candidate, &owners->candidates)
		if (candidate->inlined == inlined)
			return candidate;
	return NULL;
}

static void add_with_parents(struct row_owners *owners, const struct inlined *inlined)
{
	for (; owners->candidates.count < MAX_CANDIDATES && !find_candidate(owners, inlined);
	     inlined = inlined->parent)
		vec_push(&owners->candidates, (struct row_owner){ inlined, 0, 0 });
}

void row_owners_begin(struct row_owners *owners, uint64_t address)
{
	const address_list *edges = &owners->tree->edges;

	owners->address = address;
	owners->entries = 0;
	owners->latest = inlined_tree_at(owners->tree, address - 1);
	owners->candidates.count = 0;
	vec_push(&owners->candidates, (struct row_owner){ 0 });
	add_with_parents(owners, inlined_tree_at(owners->tree, address));
	for (size_t i = address_list_from(edges, address);
	     i < edges->count && edges->items[i].address == address; i++)
		add_with_parents(owners, owners->tree->all.items[edges->items[i].value]);
}

void row_owners_deinit(struct row_owners *owners)
{
	vec_free(&owners->candidates);
}

static bool awaits_entry(const struct row_owners *owners, const struct row_owner *candidate)
{
	const struct inlined *inlined = candidate->inlined;

	return inlined && inlined->marks_entry && inlined->entry == owners->address &&
	       !candidate->entered;
}

static void enter(struct row_owners *owners, struct row_owner *candidate)
{
	candidate->entered = ++owners->entries;
	vec_each(other, &owners->candidates)
		if (inlined_is_within(candidate->inlined, other->inlined))
			other->current = owners->entries;
}

const struct inlined *row_owners_next_unentered(struct row_owners *owners, uint32_t view)
{
	struct row_owner *first = NULL;

	vec_each(candidate, &owners->candidates)
		if (awaits_entry(owners, candidate) && candidate->inlined->entry_view <= view &&
		    (!first || candidate->inlined->depth < first->inlined->depth))
			first = candidate;
	if (!first)
		return NULL;
	enter(owners, first);
	return first->inlined;
}

/* Whether the row before was in the instance's function, be it another instance of that. */
static bool comes_from_inside(const struct row_owners *owners, const struct inlined *inlined)
{
	const struct inlined *latest = owners->latest;

	while (latest && latest->name != inlined->name)
		latest = latest->parent;
	return latest != NULL;
}

/* How well a row at an instance's definition fits as its entry; 0 if not at all. Where gcc copies
 * code, it copies these rows, but states only one of them. With no columns, only a row that comes
 * from outside differs from the statements of a function that has one line. */
static unsigned fit_as_entry(const struct row_owners *owners, const struct row_owner *candidate,
			     struct position at, uint32_t view)
{
	enum {
		NONE,
		AGAIN,
		COPIED,
		COPIED_WITH_CODE,
		STATED,
		STATED_WITH_VIEW
	};
	const struct inlined *inlined = candidate->inlined;

	if (!inlined || !inlined->marks_entry || !position_same_line(at, inlined->definition))
		return NONE;
	if (awaits_entry(owners, candidate) && inlined->entry_view == view)
		return STATED_WITH_VIEW;
	if (at.column ? at.column != inlined->definition.column
		      : comes_from_inside(owners, inlined))
		return NONE;
	if (awaits_entry(owners, candidate))
		return inlined->entry_view < view ? STATED : AGAIN;
	if (candidate->entered)
		return AGAIN;
	return inlined_piece_at(inlined, owners->address) ? COPIED_WITH_CODE : COPIED;
}

static struct row_owner *find_entered(struct row_owners *owners, struct position at, uint32_t view)
{
	struct row_owner *best = NULL;
	unsigned best_fit = 0;

	vec_each(candidate, &owners->candidates) {
		const unsigned fit = fit_as_entry(owners, candidate, at, view);

		if (fit > best_fit) {
			best = candidate;
			best_fit = fit;
		}
	}
	return best;
}

static uint64_t order_of(struct position position)
{
	return (uint64_t)position.line << LINE_SHIFT | position.column;
}

/* A landmark is a position that is known to be in some function. The nearest before a row tells
 * which function has the row. 0 if this is not before it. */
static uint64_t nearness(struct position landmark, struct position at)
{
	return landmark.file == at.file && order_of(landmark) <= order_of(at) ? order_of(landmark)
									      : 0;
}

/* The calls that it makes are landmarks too, since a lambda may lie between them and its name. */
static uint64_t nearest_landmark(const struct row_owners *owners, const struct inlined *inlined,
				 struct position at)
{
	uint64_t nearest = nearness(inlined ? inlined->definition : owners->definition, at);

	vec_each(callee, &owners->candidates) {
		if (!callee->inlined || callee->inlined->parent != inlined)
			continue;

		struct position call = callee->inlined->call;

		/* The statement starts before the call in it. */
		if (call.line != callee->inlined->definition.line)
			call.column = 0;
		if (nearness(call, at) > nearest)
			nearest = nearness(call, at);
	}
	return nearest;
}

/* Decides between instances of one function. */
static uint64_t recency(const struct row_owners *owners, const struct row_owner *candidate)
{
	enum {
		NOT_YET,
		ONLY_TOUCHES,
		HAS_INSTRUCTION,
		WAS_RUNNING,
		ENTERED
	};
	const struct inlined *inlined = candidate->inlined;
	uint64_t rank = ONLY_TOUCHES;

	if (awaits_entry(owners, candidate))
		rank = NOT_YET;
	else if (candidate->current)
		rank = ENTERED + candidate->current;
	else if (!inlined || inlined_piece_at(inlined, owners->address - 1))
		rank = WAS_RUNNING;
	else if (inlined_piece_at(inlined, owners->address))
		rank = HAS_INSTRUCTION;
	return rank << LINE_SHIFT | (inlined ? inlined->depth : 0);
}

static const struct inlined *find_owner(struct row_owners *owners, struct position at)
{
	const struct inlined *best = inlined_tree_at(owners->tree, owners->address);
	uint64_t best_landmark = 0;
	uint64_t best_recency = 0;

	if (best && !best->definition.file)
		return best;
	vec_each(candidate, &owners->candidates) {
		const uint64_t landmark = nearest_landmark(owners, candidate->inlined, at);

		if (!landmark || landmark < best_landmark ||
		    (landmark == best_landmark && recency(owners, candidate) <= best_recency))
			continue;
		best = candidate->inlined;
		best_landmark = landmark;
		best_recency = recency(owners, candidate);
	}
	return best;
}

struct spot_row row_owners_place(struct row_owners *owners, struct position at, uint32_t view)
{
	struct row_owner *entered = find_entered(owners, at, view);

	if (entered)
		enter(owners, entered);
	owners->latest = entered ? entered->inlined : find_owner(owners, at);
	return (struct spot_row){ at, owners->latest, entered != NULL };
}
