// build: -O1
// tree: main(operator"" _dozen(count_eggs))
// An ordinary C++ name that demangles to text with quotes and a space.
// The tree above shows it demangled, without its parameter list.
#define KEEP __attribute__((noipa))

extern "C" KEEP int count_eggs(int boxes)
{
	return boxes * 12;
}
KEEP int operator"" _dozen(unsigned long long boxes)
{
	return count_eggs((int)boxes);
}

int main()
{
	return 2_dozen != 24;
}
