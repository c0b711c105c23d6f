/* Shares a number of nodes among siblings that need more. */
#include "replayer/select/node_budget.h"

#include "common/base/macros.h"

__extension__ typedef unsigned __int128 wide;

static wide cost_of_level(const struct claim *claims, size_t count, uint64_t level)
{
	wide cost = 0;

	for (size_t i = 0; i < count; i++)
		cost += MIN(claims[i].wanted, level);
	return cost;
}

/* The most that every claim can be given at once. */
static uint64_t highest_level(const struct claim *claims, size_t count, uint64_t room)
{
	uint64_t low = 0, high = room;

	while (low < high) {
		uint64_t middle = high - (high - low) / 2;

		if (cost_of_level(claims, count, middle) <= room)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

void share_out(struct claim *claims, size_t count, uint64_t room)
{
	uint64_t level =
		highest_level(claims, count, room > count ? room - (room - count) / 2 : room);
	wide unmet = 0, carried = 0;

	for (size_t i = 0; i < count; i++) {
		claims[i].granted = MIN(claims[i].wanted, MIN(MAX(level, 1), room));
		room -= claims[i].granted;
		unmet += claims[i].wanted - claims[i].granted;
	}
	if (unmet < room)
		room = (uint64_t)unmet;
	for (size_t i = 0; i < count && unmet; i++) {
		carried += (wide)(claims[i].wanted - claims[i].granted) * room;
		claims[i].granted += (uint64_t)(carried / unmet);
		carried %= unmet;
	}
}

static unsigned size_class(uint64_t size)
{
	return SIZE_CLASSES - 1 - (unsigned)__builtin_clzll(size);
}

void shortlist_count(struct shortlist *list, uint64_t size)
{
	list->counts[size_class(size)]++;
}

void shortlist_limit(struct shortlist *list, uint64_t most)
{
	for (list->border = SIZE_CLASSES - 1; list->border && list->counts[list->border] < most;)
		most -= list->counts[list->border--];
	list->quota = MIN(most, list->counts[list->border]);
}

bool shortlist_takes(struct shortlist *list, uint64_t size)
{
	if (size_class(size) != list->border)
		return size_class(size) > list->border;

	uint64_t position = list->seen++, last = list->quota / 2;

	return position < list->quota - last || position >= list->counts[list->border] - last;
}
