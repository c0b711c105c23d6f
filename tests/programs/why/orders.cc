// A number passes from a file through a string, a map and a vector, and is used as an index.
#include <fstream>
#include <map>
#include <string>
#include <vector>

__attribute__((noipa)) int pick(const std::vector<int> &shelves, int index)
{
	return shelves.at(index); // <pick>
}

int main()
{
	std::ifstream file("orders.txt");
	std::map<std::string, int> orders;
	std::string name, shelf;

	while (file >> name >> shelf)
		orders[name] = std::stoi(shelf); // <parse>
	return pick(std::vector<int>(4), orders["pears"]);
}
