/* Prices an order. It has a bug: a space at the end of a line loses the customer's coupon. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	LINE_BYTES = 128,
	DISCOUNT_PERCENT = 20,
};

struct order {
	long cents;
	char coupon[LINE_BYTES];
};

static void add_item(struct order *order, const char *price)
{
	order->cents += strtol(price, NULL, 10);
}

static void set_coupon(struct order *order, const char *code)
{
	snprintf(order->coupon, sizeof order->coupon, "%s", code);
}

static void read_order(FILE *file, struct order *order)
{
	char line[LINE_BYTES];

	while (fgets(line, sizeof line, file)) {
		const char *key = strtok(line, "=");
		const char *value = strtok(NULL, "\n");

		if (value && strcmp(key, "item") == 0)
			add_item(order, value);
		else if (value && strcmp(key, "coupon") == 0)
			set_coupon(order, value);
	}
}

static long discounted_price(long cents)
{
	return cents - cents * DISCOUNT_PERCENT / 100;
}

static long full_price(long cents)
{
	return cents;
}

static long price_order(const struct order *order)
{
	if (strcmp(order->coupon, "SPRING") == 0)
		return discounted_price(order->cents);
	return full_price(order->cents);
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: checkout ORDER\n", stderr);
		return 2;
	}

	FILE *file = fopen(argv[1], "r");
	struct order order = { 0 };

	if (!file) {
		perror(argv[1]);
		return 1;
	}
	read_order(file, &order);
	fclose(file);

	long cents = price_order(&order);

	printf("total: %ld.%02ld\n", cents / 100, cents % 100);
	return 0;
}
