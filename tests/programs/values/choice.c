/* Takes another branch in the round that argv[1] names, and computes with argv[2]. */

void common(void)
{
}

int rare(int round)
{
	return -round;
}

int twice(int number)
{
	return 2 * number;
}

void decide(int round, int chosen)
{
	twice(round);
	if (round == chosen)
		rare(round);
	else
		common();
}

int main(int argc, char **argv)
{
	for (int round = 0; round < 10; round++)
		decide(round, argv[1][0] - '0');
	twice(argv[argc - 1][0] - '0');
	return 0;
}
