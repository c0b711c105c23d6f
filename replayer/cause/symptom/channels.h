/* Pairs what two runs wrote to, and gets the bytes by replaying. */
#pragma once

#include "replayer/cause/symptom/activity.h"
#include "replayer/moments/where.h"

/* From the most to the least telling. */
enum channel_role {
	CHANNEL_PRINTED,
	CHANNEL_KEPT,	 /* a file that the run leaves behind */
	CHANNEL_PASSING, /* a pipe, a socket or a temporary file */
};

/* What one run wrote to a channel, or a part of that. */
struct written {
	const struct outlet *outlet; /* NULL if it wrote nothing */
	size_t first, end;	     /* the writes whose bytes these are */
	uint64_t lines_before;
	VEC(char) bytes;
};

/* Whether more was written than has been loaded. */
static inline bool written_is_cut(const struct written *written)
{
	return written->outlet && written->end < written->outlet->writes.count;
}

struct output_channel {
	enum channel_role role;
	const char *name; /* B's; a path is relative to its folder if it lies there */
	struct written sides[SIDES];
};

typedef VEC(struct output_channel) channel_list;

/* Caches are left out, and so is what the records show to be the same. It replays nothing. */
channel_list channels_pair(const struct pair *pair, const struct activity activities[SIDES]);
void channels_free(channel_list *channels);

/* Gets the bytes of the channels that have this role, as far as a budget allows. That is
 * smaller if they are only an aside to a symptom that is known. */
void channels_load(struct pair *pair, channel_list *channels, enum channel_role role,
		   bool is_aside);

/* The write that had some of the loaded bytes, and as many of them as lay side by side there. */
struct destination written_locate(struct run *run, const struct written *written, size_t offset,
				  size_t size);
