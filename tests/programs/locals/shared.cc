// The library of places.c.
int *volatile nowhere;

inline int crash_with(int number)
{
	static int calls = 1; // the program has one too, which is the real one
	static thread_local int per_thread = 30;
	static thread_local char padding[40] = "padding";

	per_thread += number;
	*nowhere = ++calls + per_thread + padding[number];
	return 0;
}

extern "C" void library_crash(int number)
{
	crash_with(number);
}
