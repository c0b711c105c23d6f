// build: -O1
// tree: main(dive^2000(touch_floor),back_on_top)
// 2000 nested calls: past a 1024-entry shadow stack and past
// default JSON nesting limits. Pass 200000 as argv[1] to test a recursive writer.
#include <stdlib.h>
#define KEEP __attribute__((noipa))

KEEP int touch_floor(void)
{
	return 0;
}
KEEP int dive(int left)
{
	return 1 + (left > 1 ? dive(left - 1) : touch_floor());
}
KEEP int back_on_top(int counted, int wanted)
{
	return counted != wanted;
}

int main(int argc, char **argv)
{
	int depth = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 2000;
	return back_on_top(dive(depth), depth);
}
