/* The user's private cache folder. It only saves time: everything must work without it. */
#pragma once

#include <stdint.h>

/* Opens a subfolder of $CALLTRACE_CACHE_DIR, else of $XDG_CACHE_HOME/calltrace, else of
 * ~/.cache/calltrace, making what is missing with mode 0700. Returns its descriptor; or -1, with no
 * message, if there is no such folder, or it is another user's, or others can reach into it. */
int cache_dir_open(const char *subfolder);

/* If a subfolder's files exceed `limit` bytes, removes the least recently used until a quarter of
 * that is free. A file counts as at least a page. Its last use is its latest timestamp, so linking
 * to it is a use, and reading it is one as far as the file system notes that. */
void cache_dir_trim(int subfolder_fd, uint64_t limit);

/* To be called after adding a file. Trims by chance, about once for each sixteenth of the limit
 * that is added, so that few runs pay for listing the folder. */
void cache_dir_grew(int subfolder_fd, uint64_t added_bytes, uint64_t limit);
