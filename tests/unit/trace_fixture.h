/* What the tests of trace folders share: a scratch folder, files, and calls that may exit. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include <cmocka.h>

/* Runs the test in a new, empty current folder, with the cache in its subfolder "cache". */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)
int scratch_enter(void **state);
int scratch_leave(void **state);
void scratch_remove(const char *path);

void put_bytes(const char *path, const void *bytes, size_t size);
void put_text(const char *path, const char *text);

/* The content, with a NUL after it. The caller frees it. `size` may be NULL. */
char *get_bytes(const char *path, size_t *size);
void assert_file_holds(const char *path, const char *text);

void flip_bit(const char *path, size_t offset);
bool path_exists(const char *path);
struct stat status_of(const char *path);
size_t count_entries(const char *folder);

/* Bytes that do not compress, the same for the same seed. The caller frees them. */
uint8_t *noise(size_t size, uint64_t seed);

struct outcome {
	int status;
	char out[4096], err[4096];
};

/* Calls the function in a child process, whose status is its result unless it exits. */
struct outcome run_in_child(int (*function)(const void *argument), const void *argument);

void assert_mentions(const char *text, const char *part);
