// Crashes with C++'s classes, strings and containers in a frame.
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#define KEEP(variable) ({ __asm__ volatile("" : : "r"(&(variable)) : "memory"); })

enum class Mode : unsigned char {
	Slow,
	Fast = 200
};

struct Point {
	int x, y;
};

struct Named {
	virtual ~Named() = default;
	int id = 1;
};

struct Shared {
	int common = 2;
};

struct Empty {
};

struct Derived : Named, virtual Shared, Empty {
	static int instances;
	int id = 3;
	std::string title = "derived";

	int hold(const std::string &name, const std::vector<int> &marks, const int &limit);
};

namespace mine
{
// It has the name and the members of the library's, but is not that.
template <typename T> struct vector {
	T *_M_start = nullptr, *_M_finish = nullptr;
};
} // namespace mine

int *volatile nowhere;

__attribute__((noinline)) int crash()
{
	*nowhere = 1;
	return 0;
}

__attribute__((noinline)) int Derived::hold(const std::string &name, const std::vector<int> &marks,
					    const int &limit)
{
	Mode mode = Mode::Fast;
	std::string small = "short", empty, zeros("a\0b", 3), essay(1000, 'x');
	std::string_view view = std::string_view(name).substr(2, 4);
	std::vector<std::string> names = { "ann", "bob" };
	std::vector<Point> points = { { 1, 2 }, { 3, 4 } };
	std::vector<std::vector<int>> rows = { { 1 }, {}, { 2, 3 } };
	std::vector<bool> bits = { true, false, true };
	std::vector<int> many(100000, 7);
	std::array<short, 3> three = { 7, 8, 9 };
	std::optional<int> some = 5, none;
	std::optional<std::optional<int>> inner_none =
		std::optional<std::optional<int>>(std::in_place);
	std::unique_ptr<Point> unique(new Point{ 5, 6 }), unset;
	std::unique_ptr<int, void (*)(int *)> custom(new int(11), [](int *p) { delete p; });
	std::unique_ptr<int[]> several(new int[3]());
	std::shared_ptr<std::string> shared = std::make_shared<std::string>("shared");
	std::pair<int, std::string> pair = { 1, "one" };
	mine::vector<int> lookalike;

	KEEP(mode), KEEP(small), KEEP(empty), KEEP(zeros), KEEP(essay), KEEP(view), KEEP(names);
	KEEP(points), KEEP(rows), KEEP(bits), KEEP(many), KEEP(three), KEEP(some), KEEP(none);
	KEEP(inner_none), KEEP(unique), KEEP(unset), KEEP(custom), KEEP(several), KEEP(shared);
	KEEP(pair), KEEP(lookalike);

	std::string unmade = std::to_string(crash());

	KEEP(unmade), KEEP(name), KEEP(marks), KEEP(limit), KEEP(*this);
	return id;
}

int main()
{
	Derived derived;

	return derived.hold("a name that is too long to be inline", { 4, 5, 6 }, 12) + 1;
}
