/* Where XSAVE puts each part of the processor's state. Freestanding code may use the layout too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A component's number is its bit in a set of features. */
enum xsave_component {
	XSAVE_X87,
	XSAVE_SSE,
	XSAVE_AVX, /* the first with an offset of its own */
	XSAVE_MPX_BOUNDS,
	XSAVE_MPX_STATUS,
	XSAVE_OPMASK,
	XSAVE_ZMM_HIGH_HALVES,
	XSAVE_ZMM_16_TO_31,
	XSAVE_PKRU = 9,
	XSAVE_COMPONENTS /* later ones need a permission that recording refuses */
};

enum {
	XSAVE_MXCSR_AT = 24,
	XSAVE_X87_REGISTERS_AT = 32,
	XSAVE_XMM_AT = 160,
	XSAVE_XMM_END = 416,
	XSAVE_HEADER_AT = 512, /* it starts with the set of components that are in use */
	XSAVE_HEADER_END = 576,
	XSAVE_SIZE_MAX = 4096, /* of these components */
};

struct xsave_layout {
	uint32_t features; /* 0 if there is no XSAVE */
	uint32_t offsets[XSAVE_COMPONENTS];
};

/* The bytes that are stored of a component from XSAVE_AVX on. */
static inline uint32_t xsave_size(unsigned component)
{
	static const uint16_t sizes[XSAVE_COMPONENTS] = { 0, 0, 256, 64, 16, 64, 512, 1024, 0, 4 };

	return sizes[component];
}

struct xsave_layout xsave_layout_here(void);
/* The layout that processors have whose features are these, as cpu_features gives them. */
struct xsave_layout xsave_layout_guess(const char *features);
bool xsave_layout_is_valid(const struct xsave_layout *layout);

/* Copies saved state of `size` bytes, whose missing end is zeros, into another layout. `to` has
 * XSAVE_SIZE_MAX bytes. A component that this layout lacks is left out, but stays marked in use. */
void xsave_convert(uint8_t *to, const struct xsave_layout *to_layout, const uint8_t *from,
		   size_t size, const struct xsave_layout *from_layout);
