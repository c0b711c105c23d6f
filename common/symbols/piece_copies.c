/* Compares the pieces of instances by a hash of the positions that each goes through. */
#include "common/symbols/piece_copies.h"

#include "common/base/hash.h"

struct piece_course {
	struct inlined_piece *piece;
	struct position latest;
	uint64_t hash;
	size_t length;
};

static struct piece_course *course_of(struct piece_copies *copies, const struct inlined *inlined,
				      const struct inlined_piece *piece)
{
	const size_t known = map_get(&copies->by_piece, (uintptr_t)piece);

	if (known)
		return &copies->courses.items[known - 1];
	vec_push(&copies->courses, (struct piece_course){ .piece = (struct inlined_piece *)piece,
							  .hash = (uintptr_t)inlined });
	map_set(&copies->by_piece, (uintptr_t)piece, copies->courses.count);
	return vec_last(&copies->courses);
}

void piece_copies_add(struct piece_copies *copies, const struct inlined *innermost,
		      uint64_t address, struct position at)
{
	for (const struct inlined *inlined = innermost; inlined; inlined = inlined->parent) {
		const struct inlined_piece *piece = inlined_piece_at(inlined, address);

		if (!piece)
			continue;

		struct piece_course *course = course_of(copies, inlined, piece);

		if (!position_equal(course->latest, at)) {
			course->latest = at;
			course->hash = hash_64(&at, sizeof at, course->hash);
			course->length++;
		}
	}
}

void piece_copies_finish(struct piece_copies *copies)
{
	struct map first_with_hash = { 0 };

	vec_each(course, &copies->courses) {
		if (course->length < 2)
			continue;
		if (!map_get(&first_with_hash, course->hash))
			map_set_pointer(&first_with_hash, course->hash, course->piece);
		course->piece->original = map_get_pointer(&first_with_hash, course->hash);
	}
	map_deinit(&first_with_hash);
	map_deinit(&copies->by_piece);
	vec_free(&copies->courses);
}
