/* Says where a replay stopped following its trace. */
#include "common/base/diag.h"
#include "common/syscalls/syscalls.h"
#include "replayer/replay/session.h"

#include <stdarg.h>
#include <string.h>

/* Some instructions that a processor lacks do something else there, and do not fault. */
static void blame_processor(const struct replay *replay)
{
	if (*replay->source->missing_features)
		diag_warn("%s was recorded on a processor with features that this one lacks:%s",
			  replay->source->path, replay->source->missing_features);
}

void divergence_lack_feature(struct replayed *image, const char *what)
{
	const struct replay_source *source = image->source;

	if (!*source->missing_features)
		divergence_fail(image, "it uses %s that this processor lacks", what);
	failure_set(
		image->replay->failure,
		"cannot replay %s on this processor: the program uses %s that it lacks. Replay it "
		"on one that has%s",
		source->path, what, source->missing_features);
}

void divergence_fail(struct replayed *image, const char *format, ...)
{
	va_list args;

	if (failure_is_set(image->replay->failure))
		return;
	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	blame_processor(image->replay);
	vec_each(warning, &image->source->manifest.warnings)
		diag_warn("while recording: %s", *warning);
	failure_set(image->replay->failure,
		    "%s: the replay diverged in thread %s, at record %lu of stream %u: %s",
		    image->source->path, threads_current_name(image), image->records,
		    image->stream_id, message);
}

static char *describe_point(const struct replayed *image, const struct record_point *point,
			    uint64_t number)
{
	static const char *const kinds[] = { "a branch", "system call ",    "an input instruction",
					     "a fault",	 "its last branch", "a pause" };
	const struct code_area *area = space_area_at(&image->process.space, GUEST(point->pc));
	const struct code_origin *origin = area ? area->origin : NULL;
	const struct syscall_row *row =
		point->head.detail == POINT_SYSCALL ? syscall_row(number) : NULL;
	AUTO_FREE char *where = origin ? xasprintf("%s+%#lx", origin->facts->path,
						   area->offset + (point->pc - area->start))
				       : xasprintf("%#lx", point->pc);

	return xasprintf("%s%s at %s after %lu ticks", kinds[MIN(point->head.detail, POINT_PAUSE)],
			 row ? row->name : "", where, point->ticks);
}

static void report_point(struct replayed *image, const struct record_point *wanted, uint64_t kind)
{
	const struct record_syscall *call = (const void *)wanted;
	struct guest_regs regs;

	process_saved_regs(&image->process, &image->tracee, &regs);

	const struct record_point reached = {
		{ .detail = (uint16_t)kind }, control_ticks(image->process.control), regs.pc, 0
	};
	AUTO_FREE char *recorded = describe_point(
		image, wanted, wanted->head.kind == RECORD_SYSCALL ? call->number : 0);
	AUTO_FREE char *replayed = describe_point(image, &reached, regs.gpr[GPR_RAX]);

	if (kind == POINT_FAULT && image->fault.si_signo == SIGILL &&
	    *image->source->missing_features)
		divergence_lack_feature(image, "instructions");
	else if (!strcmp(recorded, replayed))
		divergence_fail(image, "it reached %s with other arguments or registers", recorded);
	else
		divergence_fail(image, "the recording has %s, but the replay reached %s", recorded,
				replayed);
}

void divergence_report(struct replayed *image, enum divergence divergence, uint64_t value)
{
	const struct record *record = feeder_current(image);
	int64_t result = (int64_t)value;

	if (divergence == DIVERGED_POINT && record && record->kind <= RECORD_SYSCALL)
		report_point(image, (const void *)record, value);
	else if (divergence == DIVERGED_OUTPUT)
		divergence_fail(image, "the program's output is not what it was when recorded");
	else if (divergence == DIVERGED_MEMORY)
		divergence_fail(image, "its memory cannot be laid out as recorded: %s",
				result < 0 ? strerror((int)-result) : "a call gave another result");
	else
		divergence_fail(image, "a record is out of place");
}
