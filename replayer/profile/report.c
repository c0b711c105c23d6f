/* Puts together the report that was asked for. */
#include "common/base/diag.h"
#include "common/base/text.h"
#include "replayer/profile/profile.h"

#include <errno.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <string.h>

void profile_print_json(FILE *out, const char *text)
{
	AUTO_FREE char *valid = text_to_utf8(text);
	struct json_object *string = json_object_new_string(valid);

	fputs(json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE), out);
	json_object_put(string);
}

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

/* Each table takes the whole profile: `counts` for the blocks, and `replay` for the trace. */
static void write_tables(const struct profile *profile, const struct profile_request *request,
			 FILE *out)
{
	if (request->json)
		fprintf(out, "{\"instructions\":%" PRIu64, profile->instructions);
	if (request->callers)
		profile_write_callers(profile, request->json, out);
	if (request->blocks) {
		pypy_traces_write(profile->pypy, &profile->counts, request->json, out);
		profile_write_blocks(profile, request, out);
	}
	if (request->json)
		fputs("}\n", out);
	else
		fprintf(out, "%" PRIu64 " instructions in all\n", profile->instructions);
}

enum replay_status profile_report(const struct tree_source *source,
				  const struct profile_request *request)
{
	struct pypy_traces pypy = { 0 };
	struct profile profile = { .pypy = request->blocks ? &pypy : NULL };
	const enum replay_status status =
		profile_collect(&profile, source, request->callers || request->export);

	if (request->export)
		request->export(&profile, stdout);
	else
		write_tables(&profile, request, stdout);
	if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
		diag_fail("cannot write to standard output: %s", strerror(errno));
	clearerr(stdout);
	profile_deinit(&profile);
	pypy_traces_deinit(&pypy);
	return status;
}
