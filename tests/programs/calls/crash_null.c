// build: -O1
// status: 139
// tree: main(load_settings,apply_settings(store_value))
// marks: load_settings=returned apply_settings=open store_value=open
// The tree ends where the program died, with those frames still open.
#define KEEP __attribute__((noipa))

KEEP int *load_settings(void)
{
	return 0;
}
KEEP void store_value(int *slot)
{
	*slot = 1;
}
KEEP int apply_settings(int *slot)
{
	store_value(slot);
	return 1;
}

int main(void)
{
	return apply_settings(load_settings()) - 1;
}
