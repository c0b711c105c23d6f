// What unit/test_native_variables.c looks for, at the crash and at the start of each call.
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct Account {
	int id;
	long balance;
	Account *next;
	unsigned is_open : 1, is_frozen : 1;
	char code[4];
};

struct Bank {
	std::vector<Account> accounts;
	std::string name;
	int audit(Account *account, const std::vector<int> &marks, const char *note);
};

enum Mode {
	SURFACE,
	EXPRESS
};

Account table[4] = { { 1, 10 }, { 2, 20 }, { 3, 30 }, { 4, 40 } };
static int counter = 5;
int shadowed = 6;
int *volatile nowhere;

namespace north
{
int twin = 7, single = 9;
}
namespace south
{
int twin = 8;
}

extern "C" __attribute__((noinline)) long plain(int number, const char *text, void *data,
						double real)
{
	return number + *text + !data + (long)real + counter++;
}

extern "C" __attribute__((noinline)) int ship(const Account *account, Mode mode, int, int d, int e,
					      int f, int last)
{
	return account->id + mode + d + e + f + last;
}

extern "C" __attribute__((noinline)) int count_down(int left, char step)
{
	do
		counter++;
	while ((left -= step) > 0);
	return left;
}

int Bank::audit(Account *account, const std::vector<int> &marks, const char *note)
{
	Account local = { 9, 90, account, 1, 0, "abc" };
	int grid[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
	int shadowed = 2, *number = &table[3].id;
	Account *none = nullptr;
	std::unique_ptr<Account> owned(new Account{ 8, 80 });
	std::optional<Account> maybe = local, empty;

	*nowhere = 1;
	return local.id + grid[0][0] + shadowed + *number + !none + marks[0] + *note;
}

int main(int argc, char **)
{
	Bank bank = { { { 5, 50 }, { 6, 60 } }, "first" };
	Account *account = new Account{ 7, 70, &table[1] };
	volatile long sum = plain(argc, "text", nullptr, 0.5) + count_down(argc + 2, argc);

	sum = sum + ship(table, EXPRESS, 3, 4, 5, 6, 77);
	return bank.audit(account, { 4, 5, 6 }, "note");
}
