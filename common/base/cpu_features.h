/* The instruction-set extensions of this machine that a program may have used. */
#pragma once

/* Their names, each with a space before and after. The caller frees the text. */
char *cpu_features(void);

/* Those among `wanted`, a text of that form, that this machine lacks; empty if there are none. */
char *cpu_features_missing(const char *wanted);
