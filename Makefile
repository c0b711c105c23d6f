# make          builds build/calltrace
# make install  installs it under PREFIX (/usr/local) and DESTDIR; make uninstall removes it
# make deb      builds a Debian package in build/
# make test     installs what the tests need and runs them; TESTS="decode tree" picks some
# make lint     checks format and lint; FILES="a.c b.py" picks some
# make fuzz     fuzzes the readers of traces, trees and JIT logs, each for FUZZ_SECONDS (600)
# make bench    measures speed, memory and trace sizes; BENCH="fib --pairs 1" picks some
# make demo     records two examples twice each, and prints their diffs
# make clean    removes build/

BUILD := build
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
PYTHON ?= python3
PKG_CONFIG ?= pkg-config

# Its headers are included as capstone/NAME.h, but pkg-config names the inner folder.
CAPSTONE_FLAGS := $(shell $(PKG_CONFIG) --cflags --libs capstone 2>/dev/null)
CAPSTONE_HEADERS := $(filter-out -I/usr/include,\
	$(patsubst %/capstone,%,$(filter -I%,$(CAPSTONE_FLAGS))))

# Other compilers and flags bring new warnings, which must not stop a user's build.
# These are the versions that Debian 12's gcc and clang report.
CHECKED_COMPILERS := 12 14.0.6
ifeq ($(origin CFLAGS),file)
WERROR ?= $(if $(filter $(CHECKED_COMPILERS),$(shell $(CC) -dumpversion 2>/dev/null)),yes)
endif

LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I.$(CAPSTONE_HEADERS:-I%= -isystem %)
WARNINGS := -Wall -Wextra -Wconversion $(if $(filter yes,$(WERROR)),-Werror)

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all demo clean FORCE

all:

include mk/rules.mk
include mk/program.mk
include mk/runtime.mk
include mk/install.mk
include mk/test.mk
include mk/fuzz.mk
include mk/bench.mk
include mk/lint.mk

demo:
	@scripts/install-packages.sh build demo
	@$(MAKE) $(PARALLEL) all
	@examples/demo.sh

clean:
	rm -rf $(BUILD)

-include $(call find_files,$(BUILD),*.d)
