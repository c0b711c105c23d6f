# The benchmarks. Only their tables go to standard output.

.PHONY: bench
bench:
	@scripts/install-packages.sh build bench
	@$(MAKE) $(PARALLEL) all >&2
	@$(PYTHON) -m bench --calltrace $(BUILD)/calltrace $(BENCH)
