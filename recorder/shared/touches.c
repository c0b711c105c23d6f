/* Which pages of its large shared mappings an image has touched. The runtime drops their page
 * tables as a turn begins, which keeps the data, so those then show what the turn has used.
 *
 * The kernel can take a page out of them too. Reclaim under pressure and the work on huge pages are
 * counted in /proc/vmstat. Reclaim of idle memory is not, but needs a page to stay unused for a
 * while, so the tables are looked at more often than that. In any doubt all pages are compared. */
#include "common/base/descriptors.h"
#include "recorder/shared/private.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	VMSTAT_SIZE_MAX = 16 << 10,

	/* In nanoseconds. */
	UNSEEN_MAX = 150 * 1000 * 1000,
	LOOK_COST_MAX = 10 * 1000 * 1000,
	COUNTS_AGE_MAX = 1000 * 1000,
};

static bool is_tracked(const struct image *image, const struct shared_view *view)
{
	return !view->is_private && view_is_large(image->recorder, view);
}

void touches_publish_views(struct image *image)
{
	struct large_views *large = &image->control->large_views;

	large->count = 0;
	vec_each(view, &image->shared.views) {
		if (!is_tracked(image, view))
			continue;
		if (large->count < LARGE_VIEWS_LISTED)
			large->items[large->count] = (struct large_view){ view->start, view->end };
		large->count++;
	}
}

static uint64_t count_of(const char *counts, const char *name)
{
	const char *line = strstr(counts, name);

	return line ? strtoull(line + strlen(name), NULL, 10) : 0;
}

/* Leaves `time` at 0 if the kernel does not tell. */
static void read_counts(struct shared_objects *shared)
{
	static const char anonymous[] = "\npgscan_anon ";
	char text[VMSTAT_SIZE_MAX];

	if (!shared->vmstat && descriptors_can_keep(1))
		shared->vmstat = open("/proc/vmstat", O_RDONLY | O_CLOEXEC);

	const ssize_t size =
		shared->vmstat > 0 ? pread(shared->vmstat, text, sizeof text - 1, 0) : 0;

	text[MAX(size, 0)] = '\0';
	shared->counts = (struct unmapping_counts){
		.time = strstr(text, anonymous) ? recorder_now() : 0,
		.of_any = count_of(text, anonymous) + count_of(text, "\nthp_split_page ") +
			  count_of(text, "\nthp_collapse_alloc "),
		.of_files = count_of(text, "\npgscan_file "),
	};
}

void touches_begin(struct thread *thread)
{
	struct image *image = thread->image;
	struct shared_objects *shared = &image->recorder->shared;
	struct touches *touches = &image->shared.touches;

	if (!image->control->large_views.count)
		return;
	if (!touches->pagemap && descriptors_can_keep(1))
		touches->pagemap = tracee_open_proc(&thread->tracee, O_RDONLY, "pagemap");
	touches->last_look = recorder_now();
	if (touches->last_look - shared->counts.time > COUNTS_AGE_MAX)
		read_counts(shared);
	touches->counts = shared->counts;
	touches->are_whole = touches->pagemap > 0 && shared->counts.time;
	image->control->has_dropped_pages = false;
	vec_each(view, &image->shared.views)
		view->touched.count = 0;
}

static void add_page(void *list, uint64_t address)
{
	range_list *runs = list;

	if (runs->count && vec_last(runs)->address + vec_last(runs)->size == address)
		vec_last(runs)->size += PAGE_BYTES;
	else
		vec_push(runs, (struct address_range){ address, PAGE_BYTES });
}

static bool covers(const range_list *runs, const range_list *earlier)
{
	size_t at = 0;

	vec_each(run, earlier) {
		while (at < runs->count &&
		       runs->items[at].address + runs->items[at].size < run->address + run->size)
			at++;
		if (at == runs->count || runs->items[at].address > run->address)
			return false;
	}
	return true;
}

static void look(struct image *image)
{
	struct touches *touches = &image->shared.touches;
	const uint64_t start = recorder_now();

	touches->are_whole &= !image->control->has_dropped_pages;
	vec_each(view, &image->shared.views) {
		range_list present = { 0 };

		if (!touches->are_whole || !is_tracked(image, view))
			continue;
		pages_visit(touches->pagemap,
			    &(struct mapping){ .start = view->start, .end = view->end },
			    PAGES_PRESENT, add_page, &present);
		touches->are_whole = covers(&present, &view->touched);
		vec_free(&view->touched);
		view->touched = present;
	}
	touches->are_whole &= recorder_now() - touches->last_look <= UNSEEN_MAX;
	touches->last_look = start;
}

void shared_look_at_touches(struct recorder *recorder)
{
	vec_each(each, &recorder->images) {
		struct image *image = *each;
		struct touches *touches = &image->shared.touches;

		if (!touches->are_whole || !turns_may_have_written(image) ||
		    __atomic_load_n(&image->control->is_shedding, __ATOMIC_ACQUIRE))
			continue;
		look(image);
		touches->are_whole &= recorder_now() - touches->last_look <= LOOK_COST_MAX;
	}
}

bool touches_collect(struct image *image)
{
	struct shared_objects *shared = &image->recorder->shared;
	struct touches *touches = &image->shared.touches;
	bool has_file = false;

	if (!image->control->large_views.count)
		return false;
	look(image);
	if (!touches->are_whole)
		return false;
	read_counts(shared);
	vec_each(view, &image->shared.views)
		has_file |= is_tracked(image, view) && view->object->is_on_disk;
	return shared->counts.time && shared->counts.of_any == touches->counts.of_any &&
	       (!has_file || shared->counts.of_files == touches->counts.of_files);
}

void touches_deinit(struct image *image)
{
	if (image->shared.touches.pagemap > 0)
		close(image->shared.touches.pagemap);
}
