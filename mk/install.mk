# The manual page, the completions, installing, and the Debian package.

PREFIX ?= /usr/local

SHARE := $(BUILD)/share
GENERATED := $(addprefix $(SHARE)/calltrace.,1 bash zsh)

# With the program, so that `sudo make install` leaves no file of root's in the build.
all: $(GENERATED)

$(GENERATED): $(SHARE)/%: $(BUILD)/calltrace packaging/%.in
	$(call step,GEN)
	$(Q)$< --fill-template <packaging/$*.in >$@

.PHONY: install uninstall deb deb-file
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)
install: all
install uninstall:
	$(Q)packaging/install.sh $@ $(BUILD)/calltrace $(SHARE)

# The package uses the system's shared libraries, so that their fixes reach it.
LINK_PACKAGED := $(call link,$(SHARED_INPUTS)) -Wl,-z,relro,-z,now

$(BUILD)/deb/calltrace: $(OBJECTS) $(call setting,LINK_PACKAGED)
	$(call step,LINK)
	$(Q)$(LINK_PACKAGED) -o $@

deb-file: $(BUILD)/deb/calltrace $(GENERATED)
	$(Q)packaging/deb.sh $< $(SHARE) $(BUILD)

deb:
	@scripts/install-packages.sh build deb
	@$(MAKE) $(PARALLEL) deb-file
