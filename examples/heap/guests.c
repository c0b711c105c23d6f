/* Seats the guests of a list. A long name overruns its block, and the crash comes much later. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	NAME_SIZE = 24,
	LINE_SIZE = 256,
	TABLES = 8,
};

struct guest {
	struct guest *next;
	char *name;
	int table;
};

static struct guest *add_guest(struct guest *next, const char *name, int table)
{
	char *copy = malloc(NAME_SIZE);
	struct guest *guest = malloc(sizeof *guest);

	if (!copy || !guest)
		abort();
	*guest = (struct guest){ next, copy, table };
	strcpy(guest->name, name); /* NOLINT: this is the bug */
	return guest;
}

static int count_at(const struct guest *guests, int table)
{
	int count = 0;

	for (const struct guest *guest = guests; guest; guest = guest->next)
		count += guest->table == table;
	return count;
}

int main(void)
{
	FILE *list = fopen("guests.txt", "r");
	static struct guest *guests;
	char line[LINE_SIZE];

	for (int i = 0; list && fgets(line, sizeof line, list); i++)
		guests = add_guest(guests, line, i % TABLES);
	printf("%d guests at the first table\n", count_at(guests, 0));
	return 0;
}
