# What the other makefiles share.

# $(call find_files,FOLDERS,PATTERN): the matching files at any depth.
find_files = $(sort $(foreach entry,$(wildcard $(1:=/*)),$(call find_files,$(entry),$2)) \
	$(wildcard $(1:=/$2)))

# $(call objects,FOLDER,SOURCES). The suffix stays, so that a.c and a.S can sit side by side.
objects = $(2:%=$1/%.o)

# Targets that install packages build in a second make, which sees the new libraries. It uses
# every core, unless the first was given -j.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# Starts a recipe: makes the target's folder and prints a line. V=1 prints whole commands.
Q := $(if $(V),,@)
step = @mkdir -p $(@D) $(if $(V),,&& printf '%-7s %s\n' $1 $(or $2,$@))

# $(call setting,NAME): a file that changes when the variable does. What depends on it is
# rebuilt after a change of compiler or flags, or the removal of a source file.
setting = $(BUILD)/settings/$1
quoted = '$(subst ','\'',$1)'

$(BUILD)/settings/%: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' $(call quoted,$($*)) | cmp -s - $@ || printf '%s\n' $(call quoted,$($*)) >$@

# Before anything is compiled, names what is not installed.
.PHONY: check-compiler
check-compiler:
	@scripts/check-compiler.sh $(CC) $(LANGUAGE) $(CPPFLAGS) $(CFLAGS)

# $(eval $(call compile_rule,FOLDER,VARIABLE)): compiles into FOLDER with the variable's command.
define compile_rule
$1/%.o: % $(call setting,$2) | check-compiler
	$$(call step,CC)
	$$(Q)$$($2) -MMD -MP -c $$< -o $$@
endef
