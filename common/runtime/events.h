/* Call events: what the tree flavour and its runtime tell the tree builder. */
#pragma once

#include "common/base/macros.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct call_event {
	uint32_t value; /* from translated code: the low half of the stack pointer */
	uint32_t site;	/* enum runtime_event, or the id of a `struct site` */
};

/* The runtime's own events. `value` is the size of the payload, which follows at once. */
enum runtime_event {
	EVENT_RECORDS = 1,    /* uint64_t: the log has been replayed up to this offset */
	EVENT_LOOK,	      /* struct event_look. The feeder deals with the events up to here. */
	EVENT_SYSCALL,	      /* struct event_position, at least at the first after the next kind */
	EVENT_STACK_SWITCH,   /* struct event_position, just after rsp was loaded */
	EVENT_PYTHON_CODE,    /* struct event_python_code */
	EVENT_PYTHON_FRAME,   /* struct event_python_frame */
	EVENT_PYTHON_RAISED,  /* none: the evaluation function is returning with an exception */
	EVENT_PYTHON_ENTER,   /* struct event_python_frame: an evaluation begins on top of it */
	EVENT_PYTHON_GAP,     /* none: the frame has changed in a way that was not seen */
	EVENT_PYTHON_NESTED,  /* struct event_python_nested */
	EVENT_PYTHON_SHARED,  /* struct event_python_shared */
	EVENT_UFUNC,	      /* its name */
	EVENT_GREENLET_LEAVE, /* struct event_greenlet */
	EVENT_GREENLET_ARRIVE,
	EVENT_ARGUMENTS, /* struct event_values, behind the event of a call or a jump */
	EVENT_RESULT,	 /* struct event_values, before a `ret` */
	FIRST_SITE = 64,
};

/* FLAVOUR_FLOW follows a block's event with bare words, which have this in their top byte. */
enum {
	FLOW_WORD_TAG = 0x80,
	FLOW_WORD_BITS = 56,
};

/* How many entries of a buffer an event takes up, with its payload. */
static inline size_t call_event_length(struct call_event event)
{
	const size_t payload = event.site < FIRST_SITE ? event.value : 0;

	return 1 + ALIGN_UP(payload, sizeof event) / sizeof event;
}

static inline bool call_event_is_for_feeder(struct call_event event)
{
	return event.site == EVENT_RECORDS || event.site == EVENT_LOOK;
}

struct event_position {
	uint64_t sp, pc;
	uint64_t source; /* the memory that rsp was loaded from, or 0; in Go it names a goroutine */
};

enum site_kind {
	SITE_CALL = 1,	    /* logged after the push */
	SITE_CALL_INDIRECT, /* likewise; a SITE_ARRIVAL follows */
	SITE_JUMP,	    /* a direct jump, or a fall, into another function */
	SITE_ARRIVAL,	    /* an indirect call or jump came here from another function */
	SITE_RETURN,	    /* logged after the pop */
	SITE_BLOCK,	    /* the `instructions` from `target` up to `after` are about to run */
	SITE_BRANCH, /* the conditional jump at `after` went to `target`; or an indirect one, if
			equal */
};

/* A spot in translated code that logs an event. */
struct site {
	uint64_t target;       /* where control goes, if known */
	uint64_t after;	       /* of a call, the return address */
	uint8_t kind;	       /* enum site_kind */
	bool is_bound : 1;     /* a call: it went to a stub, which has jumped on to `target` */
	bool has_returned : 1; /* a call: it is over, and its return has no event */
	uint16_t instructions;
	uint32_t original; /* of a block from no file: where its unit keeps its bytes */
};

/* The name and the file follow, each as the interpreter stores it. */
struct event_python_code {
	uint64_t code;
	uint32_t line;
	uint16_t name_length, file_length; /* in characters */
	uint8_t name_width, file_width;	   /* bytes in a character */
	uint8_t is_function;		   /* and not a module or the body of a class */
	uint8_t unused[5];
};

struct event_python_frame {
	uint64_t frame, previous;
	uint64_t code; /* 0 if the frame is hidden */
	uint64_t raising;
};

/* For versions with no qualified names: one code object is defined in another. */
struct event_python_nested {
	uint64_t code;
	uint64_t outer; /* 0 if the code object is being freed */
};

/* A builtin that types share begins. The names of its first argument's type and of that type's
 * bases follow, each with a zero byte. If the argument is a type, its own come first. */
struct event_python_shared {
	uint64_t pc;
};

enum {
	GREENLET_LIKENESS = 1024
};

struct event_greenlet {
	uint64_t sp;
	uint64_t is_new; /* on arrival: the target has not run before */
	uint8_t stack[GREENLET_LIKENESS];
};

enum {
	VALUE_WORDS = 6,
	VALUE_FLOATS = 8,
	VALUE_TEXT_MAX = 64,
};

struct event_values {
	uint64_t pc;			 /* the function that is entered, or the `ret` */
	uint64_t words[VALUE_WORDS];	 /* the argument registers in order; or rax, then rdx */
	uint64_t floats[VALUE_FLOATS];	 /* the low halves of xmm0 to xmm7 */
	uint8_t text_sizes[VALUE_WORDS]; /* 0 where a word points to nothing readable */
	uint16_t leads_to_pointer; /* a bit for each word whose text is the address of something */
	char texts[VALUE_WORDS][VALUE_TEXT_MAX]; /* what it points to, up to and with a zero byte */
};
