/* A C library that calls back into its user. An exception must pass through it to be caught. */
int c_middle(int (*callback)(int), int value);

int c_middle(int (*callback)(int), int value)
{
	return callback(value) + 1;
}
