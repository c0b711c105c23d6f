// Variables that come into being one after another. A test stops at each marked line.
#include <vector>

int next(int number)
{
	return number + 1; // <next>
}

/* clang-format off */
int main()
{
	int total = 5; // <first>
	std::vector<int> list = { 3, 4 }; // <list>
	int unset;
	int spread = next(
		next(total));
	unset = 1; // <unset>
	for (int item : list) { // <loop>
		int total = item * 10; // <inner>
		spread += total; // <hidden>
	}
	for (int i = 7; i < 8; i++) spread += next(i);
	return spread + unset - 86; // <last>
}
