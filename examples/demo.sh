#!/bin/bash
# Records a program on two orders that look alike, and shows where the runs part.
# It works in build/demo, or in the folder given.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
program=$(realpath -m "${CALLTRACE:-$root/build/calltrace}")
folder=${1:-$root/build/demo}

if [[ ! -x $program ]]; then
	echo "demo: $program is not built; run 'make demo'" >&2
	exit 2
fi

calltrace() {
	"$program" "$@"
}

# Prints a command line, then runs it.
show() {
	echo "\$ $1"
	eval "$1"
}

mkdir -p "$folder"
cd "$folder"
cp "$root/examples/checkout/checkout.c" .
show "gcc -g checkout.c -o checkout"

echo
show "printf 'item=1250\nitem=3750\ncoupon=SPRING\n' > order.txt"
show "calltrace record -o good.dir ./checkout order.txt"
show "calltrace tree good.dir > good.json"

echo
show "printf 'item=1250\nitem=3750\ncoupon=SPRING \n' > order.txt"
show "calltrace record -o bad.dir ./checkout order.txt"
show "calltrace tree bad.dir > bad.json"

echo
status=0
show "calltrace diff good.json bad.json" || status=$?
if ((status != 1)); then
	echo "demo: diff exited $status, but these runs differ" >&2
	exit 1
fi

echo
echo "The traces and trees are in $folder."
