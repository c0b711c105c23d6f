/* Checks a file before libunwind-ptrace reads it, since that trusts every offset in it and aborts
 * at an .eh_frame_hdr with no table. */
#pragma once

#include "common/trace/files.h"

/* Whether the file has the usual .eh_frame_hdr, a dynamic table that ends if it has one, and code
 * that starts at `offset`, in a page where no other segment starts. */
bool unwind_header_is_usual(const struct stored_file *file, uint64_t offset);
