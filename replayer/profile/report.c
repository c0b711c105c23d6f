/* Puts together the report that was asked for. */
#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/base/text.h"
#include "replayer/formats/write_tree.h"
#include "replayer/profile/profile.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void profile_print_function(FILE *out, const struct function *function)
{
	const char *kind = call_kind_name(function->kind);

	text_print_escaped(out, function->name);
	if (kind || function->in) {
		fprintf(out, "  (%s%s", kind ? kind : "", kind && function->in ? ", " : "");
		text_print_escaped(out, function->in ? function->in : "");
		fputc(')', out);
	}
}

bool profile_keeps_row(const struct profile *profile, const struct function *function)
{
	if (!selection_has_globs(profile->selection))
		return true;

	/* It may never have been called, and a glob that names it is still no mistake. */
	const function_id id = functions_intern(profile->tree.functions, function);

	return selection_choice(profile->selection, functions_get(profile->tree.functions, id)) !=
	       0;
}

/* The members of the object that plain `stats --json` prints, after a comma. */
static void write_call_counts(const struct profile *profile, FILE *out)
{
	AUTO_FREE uint64_t *counts =
		xcalloc(functions_limit(profile->tree.functions), sizeof *counts);
	AUTO_CLOSE int fd = memfd_create("stats", MFD_CLOEXEC);

	for (size_t id = 0; id < profile->functions.count; id++)
		counts[id] = profile->functions.items[id].calls;

	const int error = fd < 0 ? -errno : stats_write(profile->tree.functions, counts, true, fd);

	if (error)
		diag_fail("cannot make the table of calls: %s", diag_write_reason(-error).text);

	const size_t size = (size_t)lseek(fd, 0, SEEK_CUR) - strlen("{}\n");
	AUTO_FREE char *members = xmalloc(size);

	ENSURE(pread(fd, members, size, 1) == (ssize_t)size);
	fputc(',', out);
	fwrite(members, 1, size, out);
}

static void write_tables(const struct profile *profile, const struct profile_request *request,
			 FILE *out)
{
	if (request->json)
		fprintf(out, "{\"instructions\":%" PRIu64, profile->instructions);
	if (request->callers)
		profile_write_callers(profile, request->json, out);
	else if (request->json)
		write_call_counts(profile, out);
	if (request->blocks) {
		profile_write_pypy(profile, request->json, out);
		profile_write_blocks(profile, request, out);
	}
	if (request->json)
		fputs("}\n", out);
	else
		fprintf(out, "%" PRIu64 " instructions in all\n", profile->instructions);
}

enum replay_status profile_report(const struct tree_source *source,
				  const struct selection *selection,
				  const struct profile_request *request)
{
	struct profile profile = { .selection = selection, .lists_blocks = request->blocks };
	const enum replay_status status =
		profile_collect(&profile, source,
				request->callers || request->export || request->json ||
					!selection_is_empty(selection));

	selection_check_thread(selection, &profile.tree);
	if (request->export)
		request->export(&profile, stdout);
	else
		write_tables(&profile, request, stdout);
	if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
		diag_fail("cannot write to standard output: %s", diag_write_reason(errno).text);
	clearerr(stdout);
	selection_check_globs(selection, profile.tree.functions);
	profile_deinit(&profile);
	return status;
}
