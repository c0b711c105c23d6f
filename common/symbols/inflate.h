/* The contents of compressed ELF sections. */
#pragma once

#include "common/base/cursor.h"

/* Whether inflate_exactly can read this kind, an ELFCOMPRESS_* value. */
bool inflate_knows(uint32_t compression);

/* False unless the bytes are sound and give exactly `size` bytes. */
bool inflate_exactly(uint32_t compression, struct cursor packed, void *to, size_t size);
