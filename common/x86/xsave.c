/* Where XSAVE puts each part of the processor's state. */
#include "common/x86/xsave.h"

#include "common/base/macros.h"

#include <cpuid.h>
#include <string.h>

enum {
	LEAF_FEATURES = 1,
	LEAF_XSAVE = 13,
	UP_TO_SSE = 0x3,
	UP_TO_AVX = 0x7,
	UP_TO_AVX512 = 0xe7,
};

struct xsave_layout xsave_layout_here(void)
{
	struct xsave_layout layout = { 0 };
	unsigned features, unused;

	__cpuid(LEAF_FEATURES, unused, unused, features, unused);
	if (!(features & bit_OSXSAVE))
		return layout;
	__asm__("xgetbv" : "=a"(layout.features), "=d"(unused) : "c"(0));
	layout.features &= (1 << XSAVE_COMPONENTS) - 1;
	for (unsigned i = XSAVE_AVX; i < XSAVE_COMPONENTS; i++)
		if (layout.features >> i & 1)
			__cpuid_count(LEAF_XSAVE, i, unused, layout.offsets[i], unused, unused);
	return layout;
}

/* Intel leaves room for MPX even where it has none. AMD, known by SSE4a, does not. */
struct xsave_layout xsave_layout_guess(const char *features)
{
	const uint32_t opmask_at = strstr(features, " sse4a ") ? 832 : 1088;

	if (!strstr(features, " xsave "))
		return (struct xsave_layout){ 0 };
	if (!strstr(features, " avx "))
		return (struct xsave_layout){ .features = UP_TO_SSE };
	if (!strstr(features, " avx512f "))
		return (struct xsave_layout){ UP_TO_AVX, { [XSAVE_AVX] = XSAVE_HEADER_END } };
	return (struct xsave_layout){ UP_TO_AVX512,
				      { [XSAVE_AVX] = XSAVE_HEADER_END,
					[XSAVE_OPMASK] = opmask_at,
					[XSAVE_ZMM_HIGH_HALVES] = opmask_at + 64,
					[XSAVE_ZMM_16_TO_31] = opmask_at + 64 + 512 } };
}

bool xsave_layout_is_valid(const struct xsave_layout *layout)
{
	for (unsigned i = XSAVE_AVX; i < XSAVE_COMPONENTS; i++)
		if (layout->features >> i & 1 &&
		    (layout->offsets[i] < XSAVE_HEADER_END ||
		     layout->offsets[i] > XSAVE_SIZE_MAX - xsave_size(i)))
			return false;
	return layout->features < 1 << XSAVE_COMPONENTS;
}

void xsave_convert(uint8_t *to, const struct xsave_layout *to_layout, const uint8_t *from,
		   size_t size, const struct xsave_layout *from_layout)
{
	memset(to, 0, XSAVE_SIZE_MAX);
	memcpy(to, from, MIN(size, XSAVE_HEADER_END));
	for (unsigned i = XSAVE_AVX; i < XSAVE_COMPONENTS; i++) {
		const uint32_t at = from_layout->offsets[i];

		if ((from_layout->features & to_layout->features) >> i & 1 && at < size)
			memcpy(to + to_layout->offsets[i], from + at,
			       MIN(size - at, xsave_size(i)));
	}
}
