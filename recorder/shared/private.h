/* What the files of this folder offer each other. */
#pragma once

#include "recorder/recorder.h"

enum {
	SMALL_VIEW_PAGES =
		64,	  /* up to which comparing them all is quicker than finding out which */
	HASH_UNKNOWN = 2, /* which no page has */
};

static inline uint64_t view_size(const struct shared_view *view)
{
	return view->end - view->start;
}

static inline bool view_is_large(const struct recorder *recorder, const struct shared_view *view)
{
	return recorder->tracks_pages && view_size(view) > SMALL_VIEW_PAGES * PAGE_BYTES;
}

/* views.c */

/* NULL if no recorded process maps it. */
struct shared_object *object_find(const struct recorder *recorder, enum shared_kind kind,
				  uint64_t device, uint64_t inode);

/* Has replay map the object itself, for each private view whose file may have changed. */
void views_follow_changing_files(struct thread *thread);

/* turns.c */

/* Has the image take turns with all others that map the object. */
void turns_share_object(struct image *image, const struct shared_object *object);

/* Follows a fork, whose child has its views already. */
void turns_share_with_child(struct image *parent, struct image *child);

/* Notes what the image's own instructions have written, and announces it. */
void turns_accept_writes(struct image *image);

/* Whether it may have written something since then. */
bool turns_may_have_written(const struct image *image);

/* pages.c: one view's content. The thread is any of its image. Ranges are of the object. */

uint64_t object_size(const struct shared_object *object);

/* Logs a mapping of the part of the view that `mapping` covers, with none of its content. */
void view_log_mapping(const struct shared_view *view, struct image *image,
		      const struct mapping *mapping, bool fresh);

/* Has replay map the object itself where it had a private mapping of a stored file. */
void view_follow(struct shared_view *view, struct thread *thread, bool fresh);

/* Notes the pages of a range as the image's own instructions have made them. */
void view_accept(struct shared_view *view, struct thread *thread, uint64_t offset, uint64_t size);

/* Logs the size and those pages in a range that differ, or `all` of them. */
void view_log_changes(struct shared_view *view, struct thread *thread, uint64_t offset,
		      uint64_t size, bool all);

/* The same for the pages that have been announced since it last did this. */
void view_log_news(struct shared_view *view, struct thread *thread);

/* news.c: which pages of an object have changed, in order. */

/* `hash` is that of its content now, or HASH_UNKNOWN. */
void news_add_page(struct shared_news *news, uint64_t offset, uint64_t hash);
void news_add_range(struct shared_news *news, uint64_t offset, uint64_t size);

/* The index of the first item that came after that number. */
size_t news_after(const struct shared_news *news, uint64_t number);
void news_deinit(struct shared_news *news);

/* recent.c: some pages that were seen lately, by their hashes. */

void recent_add(uint64_t hash, const uint8_t *page);
/* NULL if it is not there. The page holds until the next is added. */
const uint8_t *recent_find(uint64_t hash);

/* touches.c: which pages of its large views an image has touched. */

/* Tells the runtime where those views are. */
void touches_publish_views(struct image *image);

/* From now on its page tables have to be watched. The thread is stopped. */
void touches_begin(struct thread *thread);

/* Puts what each view's page table holds in its `touched`. Returns false if that may lack a page
 * which the image has touched since touches_begin. */
bool touches_collect(struct image *image);
void touches_deinit(struct image *image);

/* outsiders.c: warnings of processes that are not recorded. */

/* Starts and stops listening for what is done to a file. */
void outsiders_listen(struct recorder *recorder, struct shared_object *object, const char *path);
void outsiders_stop(struct recorder *recorder, struct shared_object *object);

/* Takes these inotify events, so far, to be a recorded process's or our own. */
void outsiders_excuse(struct recorder *recorder, struct shared_object *object, uint32_t events);
