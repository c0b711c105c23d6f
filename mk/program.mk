# The calltrace program.

MAIN := calltrace.c
SOURCES := $(filter-out common/runtime/%,$(call find_files,common recorder replayer,*.[cS]))
OBJECTS := $(call objects,$(BUILD)/obj,$(MAIN) $(SOURCES))

# Loading these as shared libraries takes about 4 ms at each start, a tenth of a short recording.
# So each is linked from its archive where there is one. STATIC=no links them all shared.
LIBRARIES := capstone Zydis unwind-ptrace unwind-generic unwind json-c dw elf zstd xxhash iberty lzma
LIBRARIES_OF_ARCHIVES := bz2 z

# The compiler's own search ignores -L, and could pair one version's headers with another's archive.
SEARCH_FLAGS := $(filter -L%,$(LDFLAGS) $(CAPSTONE_FLAGS))
chosen = $(firstword $(wildcard $(foreach folder,$(SEARCH_FLAGS:-L%=%),$(folder)/$1.a $(folder)/$1.so)))
installed = $(filter /%,$(shell $(CC) -print-file-name=$1 2>/dev/null))
found = $(or $(call chosen,$1),$(call installed,$1.a),$(call installed,$1.so))
archive_or_shared = $(patsubst %.so,-l$1,$(or $(call found,lib$1),$2))

CAPSTONE_PATHS := $(foreach flag,$(filter -L%,$(CAPSTONE_FLAGS)),$(flag) -Wl,-rpath,$(flag:-L%=%))
SHARED_LIBS := $(CAPSTONE_PATHS) $(LIBRARIES:%=-l%)
STATIC_LIBS = $(CAPSTONE_PATHS) \
	$(foreach name,$(LIBRARIES),$(call archive_or_shared,$(name),-l$(name))) \
	$(foreach name,$(LIBRARIES_OF_ARCHIVES),$(call archive_or_shared,$(name)))

# Not every archive is position-independent, and a fixed address spares capstone's relocations.
STATIC_INPUTS = -no-pie $(OBJECTS) -Wl,--as-needed $(STATIC_LIBS)
SHARED_INPUTS = $(OBJECTS) -Wl,--as-needed $(SHARED_LIBS)

# The build ID tells one build's cached translations from another's.
link = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--build-id,-z,noexecstack $1 $(LDLIBS) -lm

COMPILE := $(CC) $(LANGUAGE) -I$(BUILD)/runtime $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LINK := $(call link,$(if $(filter no,$(STATIC)),$(SHARED_INPUTS),$(STATIC_INPUTS)))

all: $(BUILD)/calltrace

$(eval $(call compile_rule,$(BUILD)/obj,COMPILE))

$(BUILD)/calltrace: $(OBJECTS) $(call setting,LINK)
	$(call step,LINK)
	$(Q)$(LINK) -o $@
