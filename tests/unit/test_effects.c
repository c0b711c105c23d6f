/* Which bytes feed which, for instructions of each form. */
#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/x86/effects.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static void print_bytes(FILE *out, struct bytes bytes)
{
	static const char *const names[] = { "ax", "cx", "dx", "bx", "sp", "bp", "si", "di" };

	if (bytes.home == HOME_NONE)
		fputs("-", out);
	else if (bytes.home >= HOME_MEMORY)
		fprintf(out, "m%d.%d:%d", bytes.home - HOME_MEMORY, bytes.at, bytes.size);
	else if (bytes.at >= FILE_VECTORS_AT)
		fprintf(out, "v%d.%d:%d", (bytes.at - FILE_VECTORS_AT) / VECTOR_BYTES,
			bytes.at % VECTOR_BYTES, bytes.size);
	else if (bytes.at >= FILE_X87_AT)
		fprintf(out, "st%d", bytes.at - FILE_X87_AT);
	else if (bytes.at >= FILE_CARRY_AT)
		fputs(bytes.size == 2		  ? "flags"
		      : bytes.at == FILE_CARRY_AT ? "carry"
						  : "others",
		      out);
	else
		fprintf(out, "%s.%d:%d", bytes.at / 8 < 8 ? names[bytes.at / 8] : "other",
			bytes.at % 8, bytes.size);
}

/* `=` is a link by lanes, and `<` one in which all feed all. */
static char *describe(const char *code, size_t size, struct effects *effects)
{
	struct guest_insn insn = { .pc = 0x1000, .bytes = (const uint8_t *)code };
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	assert_int_equal(insn_decode(insn.bytes, size, &insn.layout), DECODE_OK);
	insn_classify(&insn);
	effects_decode(&insn, effects);
	for (const struct data_link *link = effects->links;
	     link < effects->links + effects->link_count; link++) {
		fputs(link == effects->links ? "" : " ", out);
		print_bytes(out, link->to);
		fputs(link->lane && link->from.home != HOME_NONE ? "=" : "<", out);
		print_bytes(out, link->from);
	}
	fclose(out);
	return text;
}

#define CODE(bytes) bytes, sizeof(bytes) - 1

static void links_of_each_form(void **state)
{
	static const struct {
		const char *name, *code;
		size_t size;
		const char *links;
	} cases[] = {
		{ "mov eax, [rdi]", CODE("\x8b\x07"), "ax.0:4=m0.0:4 ax.4:4<-" },
		{ "mov ah, cl", CODE("\x88\xcc"), "ax.1:1=cx.0:1" },
		{ "mov qword [rdi], 0", CODE("\x48\xc7\x07\0\0\0\0"), "m0.0:8<-" },
		{ "movzx eax, byte [rdi]", CODE("\x0f\xb6\x07"),
		  "ax.0:1=m0.0:1 ax.1:3<- ax.4:4<-" },
		{ "movsxd rax, ecx", CODE("\x48\x63\xc1"), "ax.0:4=cx.0:4 ax.4:4<cx.3:1" },
		{ "xor eax, eax", CODE("\x31\xc0"), "ax.0:4<- flags<- ax.4:4<-" },
		{ "sbb rax, rax", CODE("\x48\x19\xc0"), "ax.0:8<carry flags<carry" },
		{ "inc rax", CODE("\x48\xff\xc0"), "ax.0:8<ax.0:8 others<ax.0:8" },
		{ "shr rax, 32", CODE("\x48\xc1\xe8\x20"), "ax.0:4=ax.4:4 ax.4:4<- flags<ax.0:8" },
		{ "lea rax, [rcx + rdx]", CODE("\x48\x8d\x04\x11"), "ax.0:8<cx.0:8 ax.0:8<dx.0:8" },
		{ "lea rax, [rsp + 8]", CODE("\x48\x8d\x44\x24\x08"), "ax.0:8<-" },
		{ "cmovl rax, rcx", CODE("\x48\x0f\x4c\xc1"), "ax.0:8=cx.0:8" },
		{ "xchg rax, rcx", CODE("\x48\x91"), "cx.0:8=ax.0:8 ax.0:8=cx.0:8" },
		{ "push rbx", CODE("\x53"), "m0.0:8=bx.0:8" },
		{ "pop rbx", CODE("\x5b"), "bx.0:8=m0.0:8" },
		{ "leave", CODE("\xc9"), "bp.0:8=m0.0:8" },
		{ "call [rax]", CODE("\xff\x10"), "-<m0.0:8 m1.0:8<-" },
		{ "jb", CODE("\x72\x00"), "-<carry" },
		{ "rep movsb", CODE("\xf3\xa4"), "m0.0:1=m1.0:1" },
		{ "rep stosq", CODE("\xf3\x48\xab"), "m0.0:8=ax.0:8" },
		{ "movsd xmm0, xmm1", CODE("\xf2\x0f\x10\xc1"), "v0.0:8=v1.0:8" },
		{ "movhps xmm0, [rdi]", CODE("\x0f\x16\x07"), "v0.8:8=m0.0:8" },
		{ "movhps [rdi], xmm0", CODE("\x0f\x17\x07"), "m0.0:8=v0.8:8" },
		{ "punpcklqdq xmm0, xmm1", CODE("\x66\x0f\x6c\xc1"), "v0.8:8=v1.0:8" },
		{ "shufpd xmm0, xmm1, 1", CODE("\x66\x0f\xc6\xc1\x01"),
		  "v0.0:8=v0.8:8 v0.8:8=v1.0:8" },
		{ "pshufd xmm0, [rdi], 0x4e", CODE("\x66\x0f\x70\x07\x4e"),
		  "v0.0:4=m0.8:4 v0.4:4=m0.12:4 v0.8:4=m0.0:4 v0.12:4=m0.4:4" },
		{ "punpckldq xmm0, xmm1", CODE("\x66\x0f\x62\xc1"),
		  "v0.0:4=v0.0:4 v0.4:4=v1.0:4 v0.8:4=v0.4:4 v0.12:4=v1.4:4" },
		{ "unpckhpd xmm0, xmm1", CODE("\x66\x0f\x15\xc1"), "v0.0:8=v0.8:8 v0.8:8=v1.8:8" },
		{ "palignr xmm0, xmm1, 8", CODE("\x66\x0f\x3a\x0f\xc1\x08"),
		  "v0.0:8=v1.8:8 v0.8:8=v0.0:8" },
		{ "vmovdqu ymm1, [rsi]", CODE("\xc5\xfe\x6f\x0e"), "v1.0:32=m0.0:32 v1.32:32<-" },
		{ "vmovdqu8 [rdi]{k1}, ymm16", CODE("\x62\xe1\x7f\x29\x7f\x07"),
		  "m0.0:32=v16.0:32" },
		{ "vaddsd xmm0, xmm1, xmm2", CODE("\xc5\xf3\x58\xc2"),
		  "v0.0:16<v1.0:8 v0.0:16<v2.0:8 v0.16:48<-" },
		{ "fstp qword [rdi]", CODE("\xdd\x1f"), "m0.0:8<st0" },
		{ "nop [rax]", CODE("\x0f\x1f\x00"), "" },
	};
	size_t wrong = 0;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct effects effects;
		AUTO_FREE char *links = describe(cases[i].code, cases[i].size, &effects);

		if (strcmp(links, cases[i].links) != 0) {
			print_error("%s: %s, not %s\n", cases[i].name, links, cases[i].links);
			wrong++;
		}
	}
	assert_int_equal(wrong, 0);
}

static void addresses_and_extras(void **state)
{
	struct effects effects;

	(void)state;
	free(describe(CODE("\x53"), &effects));
	assert_int_equal(effects.accesses[0].displacement, -8);
	free(describe(CODE("\x8b\x05\x10\0\0\0"), &effects));
	assert_true(effects.accesses[0].is_static);
	assert_int_equal(effects.accesses[0].displacement, 0x1016);
	free(describe(CODE("\x62\xe1\xfe\x48\x7f\x47\x02"), &effects)); /* its offset is scaled */
	assert_int_equal(effects.accesses[0].displacement, 128);
	assert_int_equal(effects.extra, EXTRA_NONE);
	free(describe(CODE("\x62\xe1\x7f\x29\x7f\x07"), &effects));
	assert_int_equal(effects.extra, EXTRA_MASK);
	assert_int_equal(effects.element, 1);
	free(describe(CODE("\x64\x48\x8b\x04\x25\x28\0\0\0"), &effects));
	assert_true(effects.accesses[0].is_thread_local);
	free(describe(CODE("\xf3\xa4"), &effects));
	assert_int_equal(effects.extra, EXTRA_COUNT);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(links_of_each_form),
					    cmocka_unit_test(addresses_and_extras) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
