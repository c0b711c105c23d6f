# Format and lint. The quick checkers take all files at once, since starting them is most of their cost.
# For the others, a stamp for each file that passed keeps later runs short.

CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

LINT := $(BUILD)/lint
FILES := $(MAIN) .ci/run $(foreach pattern,*.[ch] *.cc *.py *.sh,\
	$(call find_files,common recorder replayer tests bench examples scripts packaging,$(pattern)))
C_FILES := $(filter %.c %.h %.cc,$(FILES))
PYTHON_FILES := $(filter %.py,$(FILES))
SHELL_FILES := $(filter %.sh .ci/run,$(FILES))
# clang-tidy sees a header through the files that include it.
LINT_STAMPS := $(patsubst %,$(LINT)/%.ok,$(filter-out %.h,$(C_FILES)) $(SHELL_FILES))
C_CONFIGS := .clang-tidy tests/programs/.clang-tidy examples/config/.clang-tidy mk/lint.mk

PYTHON_HEADERS = $(patsubst -I%,-isystem %,$(shell python3-config --includes 2>/dev/null))

TIDY_FLAGS = $(LANGUAGE) $(WARNINGS) $(CPPFLAGS)
$(LINT)/common/runtime/%: TIDY_FLAGS += -ffreestanding
$(LINT)/tests/programs/%: TIDY_FLAGS = $(LANGUAGE) $(PYTHON_HEADERS)
$(LINT)/examples/extension/%: TIDY_FLAGS += $(PYTHON_HEADERS)
$(LINT)/%.cc.ok: LANGUAGE = -std=gnu++17 -I.

.PHONY: lint lint-layout lint-format lint-python lint-files
lint:
	@scripts/install-packages.sh build test lint
	@$(MAKE) $(PARALLEL) --keep-going --output-sync lint-layout lint-files

lint-layout:
	@$(PYTHON) scripts/check-layout.py

lint-format:
	$(if $(C_FILES),$(Q)$(CLANG_FORMAT) --dry-run --Werror $(C_FILES))

lint-python:
	$(if $(PYTHON_FILES),$(Q)flake8 $(PYTHON_FILES))

lint-files: lint-format lint-python $(LINT_STAMPS)
	@echo "lint: $(words $(C_FILES) $(PYTHON_FILES) $(SHELL_FILES)) files are clean"

# With its default of 225,000 states for each function, the analyser alone takes half of the time that CI has.
ANALYSER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=75000

# Without carets, clang-tidy does not count the warnings that it hid in system headers.
define lint_source
$(call step,LINT,$<)
$(Q)$(CLANG_TIDY) --quiet $< -- $(TIDY_FLAGS) $(ANALYSER_BUDGET) -fno-caret-diagnostics
$(Q)$(CC) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
@touch $@
endef

$(LINT)/%.c.ok: %.c $(C_CONFIGS)
	$(lint_source)

$(LINT)/%.cc.ok: %.cc $(C_CONFIGS)
	$(lint_source)

$(filter %.sh.ok %/run.ok,$(LINT_STAMPS)): $(LINT)/%.ok: %
	$(call step,LINT,$<)
	$(Q)shellcheck $< && touch $@
