/* The characters of a Python string as UTF-8. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each character has `width` bytes. The caller frees the result. */
char *python_string_to_utf8(const uint8_t *characters, size_t length, size_t width);
