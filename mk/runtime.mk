# The runtime: freestanding code that lives in the tracee, as a flat binary for each side.

RUNTIME := $(BUILD)/runtime
RUNTIME_SHARED := $(wildcard common/runtime/*.[cS])
RECORD_OBJECTS := $(call objects,$(RUNTIME)/obj,$(sort \
	$(RUNTIME_SHARED) $(wildcard common/runtime/record/*.[cS] common/syscalls/*.c)))
REPLAY_OBJECTS := $(call objects,$(RUNTIME)/obj,$(sort \
	$(RUNTIME_SHARED) $(wildcard common/runtime/replay/*.[cS]) \
	common/python/bytecode.c common/python/lines.c common/python/value_layouts.c))

# It must leave the program's vector registers and fs alone, so CFLAGS has no say here.
COMPILE_RUNTIME := $(CC) $(LANGUAGE) $(WARNINGS) -O2 -g -fpie -fvisibility=hidden -ffreestanding \
	-fno-stack-protector -fcf-protection=none -mgeneral-regs-only \
	-fno-asynchronous-unwind-tables -U_FORTIFY_SOURCE

# Relaxation would turn loads into 32-bit constants, which cannot hold its address.
LINK_RUNTIME := $(CC) -nostdlib -static -Wl,--no-relax,--build-id=none,-z,noexecstack

$(eval $(call compile_rule,$(RUNTIME)/obj,COMPILE_RUNTIME))

$(RUNTIME)/runtime.ld: common/runtime/runtime.ld.in | check-compiler
	$(call step,CPP)
	$(Q)$(CC) -E -x c -P -I. -D__ASSEMBLER__ -MMD -MP -MT $@ -MF $@.d $< -o $@

$(RUNTIME)/record.elf: $(RECORD_OBJECTS) $(call setting,RECORD_OBJECTS)
$(RUNTIME)/replay.elf: $(REPLAY_OBJECTS) $(call setting,REPLAY_OBJECTS)
$(RUNTIME)/record.elf $(RUNTIME)/replay.elf: $(RUNTIME)/runtime.ld
	$(call step,LINK)
	$(Q)$(LINK_RUNTIME) -T $(RUNTIME)/runtime.ld $(filter %.o,$^) -o $@

$(RUNTIME)/%.bin: $(RUNTIME)/%.elf
	$(call step,OBJCOPY)
	$(Q)$(OBJCOPY) -O binary $< $@

# The compiler's dependency files do not list what .incbin reads.
embedders = $(BUILD)/obj/$1.o $(BUILD)/sanitized/$1.o
$(call embedders,recorder/runtime_binary.S): $(RUNTIME)/record.bin
$(call embedders,replayer/replay/runtime_binary.S): $(RUNTIME)/replay.bin
