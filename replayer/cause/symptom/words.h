/* Cuts output into words, and knows those that vary from run to run by themselves. */
#pragma once

#include "replayer/cause/symptom/activity.h"

/* What varies in one run. */
struct vocabulary {
	const struct map *pids;
	struct map made_names; /* the hashes of the words in the names of its temporary files */
	const char *directory; /* or NULL */
	size_t directory_length;
	uint64_t earliest, latest; /* seconds since the epoch */
};

/* It borrows from both. */
void vocabulary_init(struct vocabulary *vocabulary, const struct run *run,
		     const struct activity *activity);
void vocabulary_deinit(struct vocabulary *vocabulary);

struct word {
	const char *text;
	size_t size;   /* 0 at the end */
	bool is_noise; /* a time, a duration, a pid, an address, a temporary name or the folder */
};

/* The first word from `text` on: a name, a number, or one other character. It skips blanks. */
struct word word_at(const struct vocabulary *vocabulary, const char *text, const char *end);

static inline struct word word_after(const struct vocabulary *vocabulary, struct word word,
				     const char *end)
{
	return word_at(vocabulary, word.text + word.size, end);
}

/* A hash that lines share if they differ only in noise and blanks. */
uint64_t words_hash(const struct vocabulary *vocabulary, const char *text, const char *end);
