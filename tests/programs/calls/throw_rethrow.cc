// build: -O2
// tree: main(catch_outer(catch_and_rethrow(hold_guard(raise_error,release_guard),note_inner),note_outer),wrap_up)
// marks: raise_error=unwound catch_and_rethrow=unwound catch_outer=returned
// Landing pads run in the frame that owns them; at -O2 they sit in .cold parts.
#define KEEP extern "C" __attribute__((noipa))

static volatile int seen;

KEEP void release_guard()
{
	seen = seen | 1;
}
KEEP void note_inner()
{
	seen = seen | 2;
}
KEEP void note_outer()
{
	seen = seen | 4;
}
KEEP void wrap_up()
{
	seen = seen | 8;
}
KEEP void raise_error()
{
	throw 7;
}

struct Guard {
	__attribute__((always_inline, no_instrument_function)) ~Guard()
	{
		release_guard();
	}
};

KEEP void hold_guard()
{
	Guard guard;
	raise_error();
	seen = 64;
}

KEEP void catch_and_rethrow()
{
	try {
		hold_guard();
	} catch (...) {
		note_inner();
		throw;
	}
}

KEEP void catch_outer()
{
	try {
		catch_and_rethrow();
	} catch (int) {
		note_outer();
	}
}

int main()
{
	catch_outer();
	wrap_up();
	return seen != 15;
}
