/* How many more descriptors this process can open. */
#include "common/base/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

/* Low numbers are given out first, so the free ones are found soonest from the top. */
bool descriptors_can_keep(unsigned count)
{
	unsigned wanted = count + DESCRIPTORS_IN_RESERVE;
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	for (int fd = (int)limit.rlim_cur; wanted && fd--;)
		wanted -= fcntl(fd, F_GETFD) < 0;
	return !wanted;
}
