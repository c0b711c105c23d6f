# libFuzzer on the readers of untrusted files. Each tests/fuzz/fuzz_NAME.c is a target.

FUZZ_SECONDS ?= 600
FUZZ := $(BUILD)/fuzz
FUZZERS := $(patsubst tests/fuzz/%.c,$(FUZZ)/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZED_SOURCES := $(filter common/base/% common/trace/% common/symbols/jit_% replayer/calls/% \
	replayer/formats/% replayer/diff/% replayer/cause/calls/% replayer/state/native/path.c \
	replayer/gdb/wire/%,$(SOURCES))
FUZZ_SEEDS := tests/fixtures/format-1
$(FUZZ)/fuzz_jit_log.run: FUZZ_SEEDS := tests/fuzz/jit_logs
$(FUZZ)/fuzz_packet.run: FUZZ_SEEDS := tests/fuzz/packets
$(FUZZ)/fuzz_expression.run: FUZZ_SEEDS := tests/fuzz/expressions

# The rest is linked as it is in the program, as no input reaches it.
FUZZED_OBJECTS := $(call objects,$(FUZZ)/obj,$(FUZZED_SOURCES) tests/unit/tree_reports.c) \
	$(call objects,$(BUILD)/obj,$(filter-out $(FUZZED_SOURCES),$(SOURCES)))

COMPILE_FUZZED := clang $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(SANITIZE) -fsanitize=fuzzer

$(eval $(call compile_rule,$(FUZZ)/obj,COMPILE_FUZZED))

$(FUZZ)/all.a: $(FUZZED_OBJECTS) $(call setting,FUZZED_OBJECTS)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcsT $@ $(FUZZED_OBJECTS)

$(FUZZERS): $(FUZZ)/%: $(FUZZ)/obj/tests/fuzz/%.c.o $(FUZZ)/all.a
	$(call step,LINK)
	$(Q)$(COMPILE_FUZZED) $(LDFLAGS) -no-pie $^ -Wl,--as-needed $(SHARED_LIBS) -lm -o $@

# The corpus grows from run to run. An input that fails is kept beside the log.
$(FUZZERS:=.run): %.run: % FORCE
	$(call step,FUZZ,$*.log)
	$(Q)mkdir -p $*.corpus
	$(Q)$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=8192 -close_fd_mask=2 \
		-artifact_prefix=$*. $*.corpus $(FUZZ_SEEDS) 2>$*.log || { tail -n 60 $*.log; false; }
	@echo "$(*F): $$(tail -n 1 $*.log)"

.PHONY: fuzz
fuzz:
	@scripts/install-packages.sh build fuzz
	@$(MAKE) $(PARALLEL) --keep-going $(FUZZERS:=.run)
