/* The instructions whose results differ between runs or machines, and so are inputs. */
#pragma once

#include <stdint.h>

enum input_kind {
	INPUT_CPUID,	 /* not run by translated code */
	INPUT_REGISTERS, /* run when recording, skipped in replay */
	INPUT_REGISTERS_AND_FLAGS,
	INPUT_RANDOM_16, /* likewise, but a seed may stand in */
	INPUT_RANDOM_32,
	INPUT_RANDOM_64,
	INPUT_X87_ENVIRONMENT, /* these run in both, and save state at control.input_address */
	INPUT_FXSAVE,
	INPUT_XSAVE,
	INPUT_EMULATED_XSAVE, /* left to the runtime of a replay */
};

struct input_instruction {
	uint8_t kind; /* enum input_kind */
	uint8_t length;
	uint16_t registers; /* a bit for each that it writes */
};
