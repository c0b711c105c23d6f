# Format and lint. A stamp for each file that passed keeps later runs short.

CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

LINT := $(BUILD)/lint
FILES := $(MAIN) .ci/run $(foreach pattern,*.[ch] *.cc *.py *.sh,\
	$(call find_files,common recorder replayer tests bench examples scripts packaging,$(pattern)))
LINT_STAMPS := $(patsubst %,$(LINT)/%.ok,$(filter %.c %.h %.cc %.py %.sh .ci/run,$(FILES)))
C_CONFIGS := .clang-format .clang-tidy tests/programs/.clang-tidy mk/lint.mk

PYTHON_HEADERS = $(patsubst -I%,-isystem %,$(shell python3-config --includes 2>/dev/null))

TIDY_FLAGS = $(LANGUAGE) $(WARNINGS) $(CPPFLAGS)
$(LINT)/common/runtime/%: TIDY_FLAGS += -ffreestanding
$(LINT)/tests/programs/%: TIDY_FLAGS = $(LANGUAGE) $(PYTHON_HEADERS)
$(LINT)/examples/extension/%: TIDY_FLAGS += $(PYTHON_HEADERS)
$(LINT)/%.cc.ok: LANGUAGE = -std=gnu++17 -I.

.PHONY: lint lint-layout lint-files
lint:
	@scripts/install-packages.sh build test lint
	@$(MAKE) $(PARALLEL) --keep-going --output-sync lint-layout lint-files

lint-layout:
	@$(PYTHON) scripts/check-layout.py

lint-files: $(LINT_STAMPS)
	@echo "lint: $(words $^) files are clean"

# With its default of 225,000 states for each function, the analyser alone takes half of the time that CI has.
ANALYSER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=75000

# Without carets, clang-tidy does not count the warnings that it hid in system headers.
define lint_source
$(call step,LINT,$<)
$(Q)$(CLANG_FORMAT) --dry-run --Werror $<
$(Q)$(CLANG_TIDY) --quiet $< -- $(TIDY_FLAGS) $(ANALYSER_BUDGET) -fno-caret-diagnostics
$(Q)clang $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
@touch $@
endef

$(LINT)/%.c.ok: %.c $(C_CONFIGS)
	$(lint_source)

$(LINT)/%.cc.ok: %.cc $(C_CONFIGS)
	$(lint_source)

# clang-tidy sees a header through the files that include it.
$(LINT)/%.h.ok: %.h .clang-format
	$(call step,LINT,$<)
	$(Q)$(CLANG_FORMAT) --dry-run --Werror $< && touch $@

$(LINT)/%.py.ok: %.py .flake8
	$(call step,LINT,$<)
	$(Q)flake8 $< && touch $@

$(filter %.sh.ok %/run.ok,$(LINT_STAMPS)): $(LINT)/%.ok: %
	$(call step,LINT,$<)
	$(Q)shellcheck $< && touch $@
