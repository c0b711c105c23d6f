// build: -O1
// tree: choose_scale,main(use_scale(scale_by_shift),use_scale(scale_by_shift))
// The loader runs the resolver once, before main, so this thread has two roots.
// The IFUNC symbol scale_any shares the resolver's address and is never a frame.
#define KEEP __attribute__((noipa))

typedef int scale_fn(int);
static volatile int prefer_shift = 1;

KEEP static int scale_by_shift(int n)
{
	return n << 1;
}
KEEP static int scale_by_add(int n)
{
	return n + n + 100;
}

KEEP static scale_fn *choose_scale(void)
{
	return prefer_shift ? scale_by_shift : scale_by_add;
}

int scale_any(int) __attribute__((ifunc("choose_scale")));

KEEP int use_scale(int n)
{
	return scale_any(n) + 1;
}

int main(void)
{
	return use_scale(use_scale(1)) != 7;
}
