// build: -O1 -shared -fPIC -Wl,-e,_start -l:Scrt1.o
// tree: main(write_plugin,write_plugin,visit_plugin(plugin_red),visit_plugin(plugin_tan))
// A runnable shared object that writes two copies of itself (ARGV0.0, ARGV0.1).
// In the second, the plugin's name and result are changed. Both load at one
// address: stale symbols give the wrong tree, stale translations exit 1.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#define KEEP static __attribute__((noipa, used))

const char loader[] __attribute__((section(".interp"))) = "/lib64/ld-linux-x86-64.so.2";
static char image[1 << 20], path[2][4096];
static void *loaded_at[2];
KEEP int plugin_red(void)
{
	return 0x51c0ffee;
}
KEEP int plugin_tan(void)
{
	return 0;
} // only puts the name in the symbol table
int (*plugin_entry)(void) = plugin_red;

KEEP void write_plugin(const char *self, int second)
{
	FILE *in = fopen(self, "rb"), *out = fopen(path[second], "wb");
	size_t size = fread(image, 1, sizeof image - 16, in);
	for (char *at = image; second && at < image + size; at++) {
		if (!memcmp(at, "\xee\xff\xc0\x51", 4))
			at[0]++;
		if (!memcmp(at, "plugin_r", 8) && at[8] == 'e' && at[9] == 'd')
			memcpy(at + 7, "tan", 3);
	}
	fwrite(image, 1, size, out);
	fclose(in), fclose(out);
}

KEEP int visit_plugin(int which)
{
	void *lib = dlopen(path[which], RTLD_NOW | RTLD_DEEPBIND);
	int (**entry)(void) = loaded_at[which] = dlsym(lib, "plugin_entry");
	int result = (*entry)();
	return dlclose(lib), result;
}

int main(int argc, char **argv)
{
	for (int i = 0; argc && i < 2; i++) {
		snprintf(path[i], sizeof path[i], "%s.%d", argv[0], i);
		write_plugin(argv[0], i);
	}
	int first = visit_plugin(0), second = visit_plugin(1);
	return second != first + 1 ? 1 : loaded_at[0] != loaded_at[1] ? 2 : 0;
}
