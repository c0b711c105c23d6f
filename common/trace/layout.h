/* The names inside a trace folder. A new one also needs a row in the table in contents.c. */
#pragma once

#define TRACE_MANIFEST "manifest.json"
#define TRACE_STREAMS "streams"
#define TRACE_FILES "files"

#define TRACE_GITIGNORE ".gitignore"
#define TRACE_GITIGNORE_TEXT "*\n"

/* These are still being written. Each is renamed when it is whole. */
#define TRACE_NEW_MANIFEST "manifest.new"
#define TRACE_NEW_FILE "file.new"

/* The manifest's first key. It marks the folder as a trace, and its value is the format. */
#define TRACE_FORMAT_KEY "calltrace_trace"

/* Only the folder is private, so that one chmod shares a trace. */
enum {
	TRACE_FOLDER_MODE = 0700,
	TRACE_SUBFOLDER_MODE = 0755,
	TRACE_FILE_MODE = 0644,
};
