/* Ranges that are laid over each other in order: finds which was on top at a place and a time. */
#include "common/base/layers.h"

#include "common/base/macros.h"

void layers_add(struct layers *layers, uint64_t start, uint64_t size)
{
	vec_push(&layers->ranges, (struct layer){ start, start + MIN(size, UINT64_MAX - start) });
}

void layers_deinit(struct layers *layers)
{
	for (size_t i = 0; layers->nodes && i < 2 * layers->edges.count; i++)
		vec_free(&layers->nodes[i]);
	free(layers->nodes);
	vec_free(&layers->edges);
	vec_free(&layers->ranges);
}

static int compare_edges(const void *a, const void *b)
{
	const uint64_t *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

/* The last edge that is at or before a place. The first edge is 0. */
static size_t edge_before(const struct layers *layers, uint64_t place)
{
	size_t low = 0, high = layers->edges.count;

	while (high - low > 1) {
		const size_t middle = low + (high - low) / 2;

		*(layers->edges.items[middle] <= place ? &low : &high) = middle;
	}
	return low;
}

static void find_edges(struct layers *layers)
{
	size_t kept = 1;

	vec_push(&layers->edges, 0);
	vec_each(range, &layers->ranges) {
		vec_push(&layers->edges, range->start);
		vec_push(&layers->edges, range->end);
	}
	qsort(layers->edges.items, layers->edges.count, sizeof(uint64_t), compare_edges);
	vec_each(edge, &layers->edges)
		if (*edge != layers->edges.items[kept - 1])
			layers->edges.items[kept++] = *edge;
	layers->edges.count = kept;
}

static void build(struct layers *layers)
{
	find_edges(layers);

	const size_t leaves = layers->edges.count;

	layers->nodes = xcalloc(2 * leaves, sizeof *layers->nodes);
	for (uint32_t i = 0; i < layers->ranges.count; i++) {
		size_t low = leaves + edge_before(layers, layers->ranges.items[i].start);
		size_t high = leaves + edge_before(layers, layers->ranges.items[i].end);

		for (; low < high; low = (low + 1) / 2, high /= 2) {
			if (low % 2)
				vec_push(&layers->nodes[low], i);
			if (high % 2)
				vec_push(&layers->nodes[high - 1], i);
		}
	}
}

/* The highest number below the limit, plus 1; or 0. */
static size_t highest_below(const layer_numbers *numbers, size_t limit)
{
	size_t low = 0, high = numbers->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (numbers->items[middle] < limit)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (size_t)numbers->items[low - 1] + 1 : 0;
}

size_t layers_find(struct layers *layers, uint64_t place, size_t limit, uint64_t *size)
{
	if (!layers->nodes)
		build(layers);

	const size_t edge = edge_before(layers, place);
	size_t best = 0;

	if (edge + 1 < layers->edges.count)
		*size = MIN(*size, layers->edges.items[edge + 1] - place);
	for (size_t node = layers->edges.count + edge; node; node /= 2) {
		const size_t found = highest_below(&layers->nodes[node], limit);

		best = MAX(best, found);
	}
	return best ? best - 1 : NO_LAYER;
}
