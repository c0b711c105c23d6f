/* Defines the structure that places.c only declares. */
struct hidden {
	int code;
};

struct hidden *make_hidden(void)
{
	static struct hidden one = { 12 };

	return &one;
}
