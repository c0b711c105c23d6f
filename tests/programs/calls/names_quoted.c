// build: -O1
// compilers: gcc
// tree: main(say"when(back\slash),größe_prüfen)
// Symbol names with a quote, a backslash and UTF-8: all must survive in JSON.
// The assembler rejects such names as call operands, so the calls use .L labels
// and the odd name is each function's only symbol.
#define KEEP static __attribute__((noipa))

KEEP int with_backslash(int n) __asm__(".Lwith_backslash");
KEEP int with_quote(int n) __asm__(".Lwith_quote");
__asm__(".set \"back\\\\slash\", .Lwith_backslash");
__asm__(".set \"say\\\"when\", .Lwith_quote");

KEEP int with_backslash(int n)
{
	return n + 1;
}
KEEP int with_quote(int n)
{
	return with_backslash(n) * 2;
}
KEEP int größe_prüfen(int n)
{
	return n != 4;
}

int main(void)
{
	return größe_prüfen(with_quote(1));
}
