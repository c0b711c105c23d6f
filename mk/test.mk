# The tests. Each unit test links with all the source but calltrace.c, under ASan and UBSan.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_HELPERS := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
SANITIZED := $(BUILD)/sanitized
SANITIZED_OBJECTS := $(call objects,$(SANITIZED),$(SOURCES) $(UNIT_HELPERS))

# The sanitizers' reports need only lines, and little optimisation keeps the build short.
SANITIZE := -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
COMPILE_SANITIZED := $(CC) $(LANGUAGE) -I$(BUILD)/runtime $(WARNINGS) $(CPPFLAGS) $(SANITIZE)

$(eval $(call compile_rule,$(SANITIZED),COMPILE_SANITIZED))

$(SANITIZED)/all.a: $(SANITIZED_OBJECTS) $(call setting,SANITIZED_OBJECTS)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcsT $@ $(SANITIZED_OBJECTS)

# Without PIE, as older sanitizers crash at random on kernels that place programs more widely.
$(UNIT_TESTS): $(BUILD)/%: $(SANITIZED)/%.c.o $(SANITIZED)/all.a
	$(call step,LINK)
	$(Q)$(CC) $(SANITIZE) $(LDFLAGS) -no-pie -pthread -Wl,-z,noexecstack $^ \
		-Wl,--as-needed $(SHARED_LIBS) -lcmocka -lm -o $@

.PHONY: test unit-tests
unit-tests: $(UNIT_TESTS)

test:
	@scripts/install-packages.sh build test
	@PYTHON=$(call quoted,$(PYTHON)) scripts/install-pythons.sh
	@$(MAKE) $(PARALLEL) all unit-tests
	@$(PYTHON) tests/run.py $(TESTS)
