// build: -O1 -mno-red-zone
// Signals land all over a loop that carries flags and registers across each kind of branch.
#include "../threads/check.h"
enum {
	ALARMS = 1500,
	CHECKED_FLAGS = 0xcd5
}; // carry, parity, adjust, zero, sign, direction, overflow

static volatile long alarms;

__asm__(".text\n.type leaf, @function\nleaf: ret\n.size leaf, 1\n");

KEEP void on_alarm(int sig, siginfo_t *info, void *context)
{
	__asm__ volatile("pxor %%xmm0, %%xmm0; pxor %%xmm15, %%xmm15" : : : "xmm0", "xmm15");
	if (__builtin_cpu_supports("avx"))
		__asm__ volatile("vzeroupper");
	alarms++;
}

KEEP void carry_state(uint64_t value, int has_avx)
{
	uint64_t flags = value & CHECKED_FLAGS, a = value, c = ~value, d = value + 1;
	uint64_t in[4] = { value, ~value, value * 3, value * 5 }, low[2], high[2];

	if (has_avx)
		__asm__ volatile("vmovdqu %0, %%ymm15" : : "m"(in) : "xmm15");
	__asm__ volatile("movdqu %[in], %%xmm0\n"
			 "push %[flags]; popf\n"
			 "call leaf\n"
			 "lea leaf(%%rip), %%r11; call *%%r11\n"
			 "lea 1f(%%rip), %%r11; jmp *%%r11\n"
			 "2: jmp 3f\n"
			 "1: jc 2b; jnc 2b\n"
			 "3: pushf; pop %[flags]; cld\n"
			 "movdqu %%xmm0, %[low]"
			 : [flags] "+r"(flags), "+a"(a), "+c"(c), "+d"(d), [low] "=m"(low)
			 : [in] "m"(in)
			 : "r11", "xmm0", "xmm15", "cc");
	if (has_avx) {
		__asm__ volatile("vextractf128 $1, %%ymm15, %0; vzeroupper" : "=m"(high));
		CHECK(high[0] == in[2] && high[1] == in[3]);
	}
	CHECK((flags & CHECKED_FLAGS) == (value & CHECKED_FLAGS));
	CHECK(a == value && c == ~value && d == value + 1);
	CHECK(low[0] == in[0] && low[1] == in[1]);
}

int main(void)
{
	int has_avx = __builtin_cpu_supports("avx");
	uint64_t rounds = 0;

	handle(SIGALRM, on_alarm, 0);
	for (long i = 0; i < ALARMS; i++) {
		alarm_after(1 + i % 97);
		while (alarms == i)
			carry_state(++rounds * 0x9e3779b97f4a7c15, has_avx);
	}
	EXPECT_CALLS(carry_state, rounds);
	EXPECT_CALLS(leaf, 2 * rounds);
	EXPECT_CALLS(on_alarm, ALARMS);
}
