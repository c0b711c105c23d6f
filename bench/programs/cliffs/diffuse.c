/* Thousands of short OpenMP loops, between which the idle thread spins before it sleeps. */
#include <stdio.h>

enum {
	SIDE = 160,
	SWEEPS = 4000
};

static double plates[2][SIDE][SIDE];

static void sweep(double (*to)[SIDE], double (*from)[SIDE])
{
#pragma omp parallel for num_threads(2)
	for (int row = 1; row < SIDE - 1; row++)
		for (int column = 1; column < SIDE - 1; column++)
			to[row][column] = (from[row - 1][column] + from[row + 1][column] +
					   from[row][column - 1] + from[row][column + 1] + 1) /
					  4;
}

int main(void)
{
	for (int i = 0; i < SWEEPS; i++)
		sweep(plates[(i + 1) % 2], plates[i % 2]);
	printf("%.4f\n", plates[SWEEPS % 2][SIDE / 2][SIDE / 2]);
	return 0;
}
