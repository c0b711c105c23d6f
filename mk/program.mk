# The calltrace program.

MAIN := $(wildcard calltrace.c)
SOURCES := $(filter-out common/runtime/%,$(call find_files,common recorder replayer,*.[cS]))
OBJECTS := $(call objects,$(BUILD)/obj,$(MAIN) $(SOURCES))

# Loading these as shared libraries takes about 4 ms at each start, a tenth of a short recording.
# So each is linked from its archive where there is one. STATIC=no links them all shared.
LIBRARIES := capstone unwind-ptrace unwind-generic unwind json-c dw elf zstd xxhash iberty lzma
LIBRARIES_OF_ARCHIVES := bz2 z
installed = $(filter /%,$(shell $(CC) -print-file-name=$1))
archive_or_shared = $(or $(call installed,lib$1.a),$(if $(call installed,lib$1.so),-l$1,$2))

SHARED_LIBS := $(LIBRARIES:%=-l%)
STATIC_LIBS = $(foreach name,$(LIBRARIES),$(call archive_or_shared,$(name),-l$(name))) \
	$(foreach name,$(LIBRARIES_OF_ARCHIVES),$(call archive_or_shared,$(name)))

# Not every archive is position-independent, and a fixed address spares capstone's relocations.
ifeq ($(STATIC),no)
LINK_INPUTS = $(OBJECTS) -Wl,--as-needed $(SHARED_LIBS) $(LDLIBS)
else
LINK_INPUTS = -no-pie $(OBJECTS) -Wl,--as-needed $(STATIC_LIBS) $(LDLIBS)
endif

# The build ID tells one build's cached translations from another's.
COMPILE := $(CC) $(LANGUAGE) -I$(BUILD)/runtime $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LINK := $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--build-id,-z,noexecstack $(LINK_INPUTS) -lm

all: $(if $(MAIN),$(BUILD)/calltrace,$(OBJECTS))

$(eval $(call compile_rule,$(BUILD)/obj,COMPILE))

$(BUILD)/calltrace: $(OBJECTS) $(call setting,LINK)
	$(call step,LINK)
	$(Q)$(LINK) -o $@
