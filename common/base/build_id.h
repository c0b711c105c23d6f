/* Tells this build of calltrace from every other. */
#pragma once

#include <stdint.h>

/* A digest of the id that the linker gave the program; 0 if it gave none. */
uint64_t build_id(void);
