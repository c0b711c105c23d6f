/* What the files of this folder offer each other. */
#pragma once

#include "replayer/gdb/debuggee/debuggee.h"

/* threads.c */

/* The thread whose moment it is, in a replay of the debuggee's image. */
thread_number threads_running(const struct debuggee *debuggee, struct replay_view *view);

/* The state of an image's running thread, which has these registers. */
void threads_capture(struct replay_view *view, const struct guest_regs *regs,
		     struct thread_state *state);

/* As debuggee_thread_state, but whatever the scratch copy has. */
bool threads_recorded_state(const struct debuggee *debuggee, thread_number thread,
			    struct thread_state *state);

/* scratch.c */

/* Whether the copy's thread is elsewhere than in the trace, as it is during a call. */
bool scratch_has_left_trace(const struct debuggee *debuggee);

/* forward.c */

struct replay_observer forward_observer(struct debuggee *debuggee);
struct pause forward_resume(struct debuggee *debuggee, struct resumption how);
struct pause forward_resume_scratch(struct debuggee *debuggee, struct resumption how);

/* backward.c */

/* The replay's moment, or that of an instruction which has faulted and is shown as not yet run. */
struct moment backward_shown_moment(struct debuggee *debuggee);
struct pause backward_resume(struct debuggee *debuggee, struct resumption how);
