/* Does one job for each tree, at the same time. */
#pragma once

enum side {
	SIDE_A,
	SIDE_B,
	SIDES,
};

/* Runs the job for A in this thread and for B in another, or after A if none can be started. */
void both_sides(void (*job)(void *context, enum side side), void *context);
