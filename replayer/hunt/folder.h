/* The folder of a hunt: its two traces, and those that are still being recorded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum outcome {
	OUTCOME_GOOD,
	OUTCOME_BAD,
	OUTCOMES,
};

struct hunt_folder {
	char *path;
	char *kept[OUTCOMES]; /* the paths of the two traces, which may not be there yet */
	int fd;		      /* locked against other hunts */
	bool is_new;	      /* this hunt made it */
	bool has_earlier;     /* it may still hold an earlier hunt's traces */
};

/* Makes the folder, or takes one that is empty or an earlier hunt's. Otherwise it fails with a
 * message. The earlier traces stay until the first new one is kept. */
void hunt_folder_init(struct hunt_folder *folder, const char *path);

/* Removes a folder that was made for nothing. */
void hunt_folder_deinit(struct hunt_folder *folder);

/* Where the run of this number is recorded. The caller frees it. */
char *hunt_folder_scratch(const struct hunt_folder *folder, uint64_t number);

/* Makes a scratch trace the good or the bad one, in place of any that was. */
void hunt_folder_keep(struct hunt_folder *folder, const char *scratch, enum outcome outcome);

/* Removes a trace, if it is there. */
void hunt_folder_discard(const char *trace);
