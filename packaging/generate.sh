#!/bin/bash
# generate.sh PROGRAM NAME: prints the manual page or a completion script. It fills
# packaging/NAME.in from the program's --help, which is the one source of commands and options.
set -euo pipefail

program=$1
name=$2
here=$(dirname "$0")

print_help() {
	local overview command

	"$program" --version
	overview=$("$program" --help)
	sed -n 's/^  \([a-z]\+\)  \+/\1 /p' <<<"$overview" | while read -r command summary; do
		echo "@command $command $summary"
		"$program" "$command" --help
	done
}

print_help | awk -v template="$here/$name.in" -f "$here/help.awk" -f "$here/$name.awk"
