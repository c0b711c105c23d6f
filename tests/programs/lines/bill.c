/* Lines that set locals, in a function and in one that is inlined there. */
volatile int seen, items = 2;

static inline __attribute__((always_inline)) int with_tax(int cents)
{
	int tax = cents / seen; // <tax>

	seen = 5;
	return cents + tax;
}

__attribute__((noinline)) int settle(int count)
{
	int total = 0;

	for (int i = 0; i < count; i++) {
		total += with_tax(100 * count + i * 50); // <add>
		seen = total ? 5 : 1;			 // <store>
	}
	return total;
}

/* Its locals have more text than a node has room for. */
__attribute__((noinline)) int crowd(void)
{
#define TEXT "A string that is long enough to fill much of the room for a line"
#define TEXTS(name) const char *name[] = { TEXT, TEXT, TEXT, TEXT, TEXT, TEXT, TEXT, TEXT }
#define MANY(name)                                                                                 \
	TEXTS(name##1);                                                                            \
	TEXTS(name##2);                                                                            \
	TEXTS(name##3);                                                                            \
	TEXTS(name##4)
#define ALL                                                                                        \
	MANY(a);                                                                                   \
	MANY(b);                                                                                   \
	MANY(c);                                                                                   \
	MANY(d);                                                                                   \
	MANY(e);                                                                                   \
	MANY(f);                                                                                   \
	MANY(g);                                                                                   \
	MANY(h);                                                                                   \
	int small = 7
	ALL; // <crowd>
	return small;
}

int main(void)
{
	seen = 5;
	return !settle(items) + !crowd();
}
