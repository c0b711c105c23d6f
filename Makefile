# make          builds build/calltrace
# make test     installs what the tests need and runs them; TESTS="decode tree" picks some
# make lint     checks format and lint; FILES="a.c b.py" picks some
# make fuzz     fuzzes the trace and tree readers, each for FUZZ_SECONDS (600)
# make demo     records an example twice and prints the diff
# make clean    removes build/

BUILD := build
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
PYTHON ?= python3

LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I.
WARNINGS := -Wall -Wextra -Wconversion -Werror

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all demo clean FORCE

all:

include mk/rules.mk
include mk/program.mk
include mk/runtime.mk
include mk/test.mk
include mk/fuzz.mk
include mk/lint.mk

demo:
	@scripts/install-packages.sh build demo
	@$(MAKE) $(PARALLEL) all
	@examples/demo.sh

clean:
	rm -rf $(BUILD)

-include $(call find_files,$(BUILD),*.d)
