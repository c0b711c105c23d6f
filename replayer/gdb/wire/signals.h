/* The protocol's own numbers for signals. */
#pragma once

#include <stdint.h>

/* From Linux's number; 0 stays 0. */
uint8_t signal_on_wire(int number);
