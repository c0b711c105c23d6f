// build: -O2
// tree: main(scan_values(accept_value,report_odd,repair_value,accept_value,accept_value),accept_value)
// The rare branch moves to scan_values.cold, which calls out and jumps back.
#define KEEP __attribute__((noipa))

static volatile int total, reports;

KEEP __attribute__((cold)) void report_odd(int value)
{
	reports += value < 0;
}
KEEP int repair_value(int value)
{
	return -value;
}
KEEP void accept_value(int value)
{
	total += value;
}

KEEP int scan_values(const int *values, int count)
{
	for (int i = 0; i < count; i++) {
		int value = values[i];
		if (value < 0) {
			report_odd(value);
			value = repair_value(value);
		}
		accept_value(value);
	}
	return total;
}

int main(void)
{
	static const int values[] = { 1, -2, 3 };
	accept_value(scan_values(values, 3));
	return !(total == 12 && reports == 1);
}
