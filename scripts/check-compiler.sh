#!/bin/bash
# check-compiler.sh COMPILER [FLAG...]: fails, naming the packages to install, unless the compiler
# runs and finds each library's header. It asks the compiler, as a library may come from anywhere.
set -euo pipefail

declare -A headers=(
	[libc6-dev]=stdio.h
	[libcapstone-dev]=capstone/capstone.h
	[libzydis-dev]=Zydis/Zydis.h
	[libunwind-dev]=libunwind-ptrace.h
	[libjson-c-dev]=json-c/json.h
	[libelf-dev]=libelf.h
	[libdw-dev]=elfutils/libdw.h
	[libzstd-dev]=zstd.h
	[libxxhash-dev]=xxhash.h
	[libiberty-dev]=libiberty/demangle.h
	[libbz2-dev]=bzlib.h
	[liblzma-dev]=lzma.h
	[zlib1g-dev]=zlib.h
)

fail() {
	printf '%s\n' "$@" \
		"On Debian or Ubuntu, scripts/install-packages.sh build installs all that is missing." >&2
	exit 1
}

print_probes() {
	for package in "${!headers[@]}"; do
		printf '#if !__has_include(<%s>)\n"%s"\n#endif\n' "${headers[$package]}" "$package"
	done
}

command -v "$1" >/dev/null || fail "Cannot build: there is no compiler named $1. Install gcc, or set CC."
missing=$(print_probes | "$@" -E -P -x c - | sed -n 's/^"\(.*\)"$/\1/p' | sort | xargs)
[[ $missing ]] || exit 0

lines=()
for package in $missing; do
	lines+=("  ${headers[$package]}")
done
fail "Cannot build: $1 does not find these headers:" "${lines[@]}" \
	"As root, run: apt-get install $missing" "Other systems have their own names for these packages."
