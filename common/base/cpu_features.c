/* The instruction-set extensions of this machine that a program may have used. */
#include "common/base/cpu_features.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"

#include <cpuid.h>
#include <string.h>

enum word {
	BASIC_ECX,
	EXTENDED_ECX,
	STRUCTURED_EBX,
	STRUCTURED_ECX,
	STRUCTURED_EDX,
	WORDS
};

enum {
	TEXT_MAX = 1024
};

static const char *const names[WORDS][32] = {
	[BASIC_ECX] = { [0] = "sse3",
			[1] = "pclmul",
			[9] = "ssse3",
			[12] = "fma",
			[13] = "cx16",
			[19] = "sse4.1",
			[20] = "sse4.2",
			[22] = "movbe",
			[23] = "popcnt",
			[25] = "aes",
			[27] = "xsave",
			[28] = "avx",
			[29] = "f16c" },
	[EXTENDED_ECX] = { [5] = "lzcnt", [6] = "sse4a", [11] = "xop", [16] = "fma4" },
	[STRUCTURED_EBX] = { [0] = "fsgsbase",
			     [3] = "bmi1",
			     [5] = "avx2",
			     [8] = "bmi2",
			     [16] = "avx512f",
			     [17] = "avx512dq",
			     [19] = "adx",
			     [21] = "avx512ifma",
			     [23] = "clflushopt",
			     [24] = "clwb",
			     [28] = "avx512cd",
			     [29] = "sha",
			     [30] = "avx512bw",
			     [31] = "avx512vl" },
	[STRUCTURED_ECX] = { [1] = "avx512vbmi",
			     [6] = "avx512vbmi2",
			     [8] = "gfni",
			     [9] = "vaes",
			     [10] = "vpclmulqdq",
			     [11] = "avx512vnni",
			     [12] = "avx512bitalg",
			     [14] = "avx512vpopcntdq" },
	[STRUCTURED_EDX] = { [14] = "serialize", [23] = "avx512fp16", [24] = "amx" },
};

char *cpu_features(void)
{
	unsigned words[WORDS] = { 0 }, unused;
	char *text = xmalloc(TEXT_MAX), *end = stpcpy(text, " ");

	__cpuid(1, unused, unused, words[BASIC_ECX], unused);
	__cpuid(0x80000001, unused, unused, words[EXTENDED_ECX], unused);
	__get_cpuid_count(7, 0, &unused, &words[STRUCTURED_EBX], &words[STRUCTURED_ECX],
			  &words[STRUCTURED_EDX]);
	for (size_t word = 0; word < WORDS; word++)
		for (size_t bit = 0; bit < COUNT_OF(names[word]); bit++)
			if (names[word][bit] && words[word] >> bit & 1)
				end = stpcpy(stpcpy(end, names[word][bit]), " ");
	return text;
}

char *cpu_features_missing(const char *wanted)
{
	AUTO_FREE char *present = cpu_features();
	char *missing = xcalloc(strlen(wanted) + 1, 1), *end = missing;

	for (const char *at = wanted, *next; *at && (next = strchr(at + 1, ' ')); at = next)
		if (!memmem(present, strlen(present), at, (size_t)(next - at) + 1))
			end = mempcpy(end, at, (size_t)(next - at));
	return missing;
}
