/* Makes copies of files under /proc that show neither calltrace's region nor the vDSO. */
#include "common/base/file_io.h"
#include "recorder/recorder.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void proc_filter_auxv(uint64_t *words, size_t count)
{
	for (size_t i = 0; i + 1 < count; i += 2) {
		if (words[i] == AT_SYSINFO_EHDR) {
			words[i] = AT_IGNORE;
			words[i + 1] = 0;
		}
	}
}

/* In smaps, the lines about a mapping follow its own. Returns the new size. */
static size_t filter_maps(char *text)
{
	char *kept = text;
	bool hidden = false;

	for (const char *line = text; *line;) {
		size_t length = strcspn(line, "\n");
		struct mapping mapping;

		length += line[length] == '\n';
		if (maps_parse_line(line, &mapping))
			hidden = mapping.hidden;
		if (!hidden)
			kept = (char *)memmove(kept, line, length) + length;
		line += length;
	}
	return (size_t)(kept - text);
}

bool proc_filter(struct thread *thread, int fd, int copy)
{
	AUTO_FREE char *path = tracee_read_link(&thread->tracee, "fd/%d", fd);

	if (!path || strncmp(path, "/proc/", strlen("/proc/")) != 0)
		return false;

	AUTO_CLOSE int from = tracee_open_proc(&thread->tracee, O_RDONLY, "fd/%d", fd);
	AUTO_CLOSE int to = tracee_open_proc(&thread->tracee, O_WRONLY, "fd/%d", copy);
	size_t size;
	AUTO_FREE char *text = tracee_read_text(from, &size);

	if (!strcmp(strrchr(path, '/'), "/auxv"))
		proc_filter_auxv((uint64_t *)(void *)text, size / sizeof(uint64_t));
	else
		size = filter_maps(text);
	return from >= 0 && write(to, text, size) == (ssize_t)size;
}
