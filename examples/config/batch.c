/* Shares jobs out among workers. batch.conf, in the current folder, says how many there are. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int jobs, workers;

static void read_config(FILE *config)
{
	char line[80];

	while (fgets(line, sizeof line, config)) {
		const char *value = strchr(line, '=');

		if (value && strstr(line, "jobs"))
			jobs = atoi(value + 1);
		if (value && strstr(line, "workers"))
			workers = atoi(value + 1);
	}
}

static int share_of(int total, int parts)
{
	return total / parts;
}

int main(void)
{
	FILE *config = fopen("batch.conf", "r");

	if (!config) {
		perror("batch.conf");
		return 1;
	}
	read_config(config);
	fclose(config);
	printf("%d jobs for each worker\n", share_of(jobs, workers));
	return 0;
}
