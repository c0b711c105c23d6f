#!/bin/bash
# Shows why a program crashes once its settings change, and why another aborts once a library is rebuilt.
# It works in build/demo, or in the folder given.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
program=$(realpath -m "${CALLTRACE:-$root/build/calltrace}")
folder=$(realpath -m "${1:-$root/build/demo}")

if [[ ! -x $program ]]; then
	echo "demo: $program is not built; run 'make demo'" >&2
	exit 2
fi

calltrace() {
	"$program" "$@"
}

# Prints a command line, runs it, and checks its status, which is 0 unless another is given.
show() {
	local status=0

	echo "\$ $1"
	eval "$1" 2>&1 || status=$?
	if ((status != ${2:-0})); then
		echo "demo: that exited $status, not ${2:-0}" >&2
		exit 1
	fi
}

# Goes to a folder for the named example, and copies the files that follow into it.
enter() {
	mkdir -p "$folder/$1"
	cd "$root/examples/$1"
	cp "${@:2}" "$folder/$1"
	cd "$folder/$1"
}

echo "# One line of a config file changes, and a program crashes."
enter config batch.c batch.conf
show "gcc -g batch.c -o batch"
show "calltrace record -o good.dir ./batch"
show "sed -i 's/workers = 4/workers = auto/' batch.conf"
show "calltrace record -o bad.dir ./batch" 136

echo
show "calltrace diff good.dir bad.dir" 1

echo
echo "# A library is rebuilt, and an exception can no longer be caught."
enter unwinder middle.c throws.cc
show "gcc -shared -fPIC middle.c -o libmiddle.so"
show "g++ -g throws.cc -o throws -L. -lmiddle -Wl,-rpath,."
show "calltrace record -o good.dir ./throws"

echo
show "gcc -shared -fPIC middle.c -o libmiddle.so -fno-asynchronous-unwind-tables"
show "calltrace record -o bad.dir ./throws" 134

echo
show "calltrace diff good.dir bad.dir" 1

echo
echo "The traces are in $folder/config and $folder/unwinder."
