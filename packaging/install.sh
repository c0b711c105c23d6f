#!/bin/bash
# install.sh install|uninstall PROGRAM GENERATED: places the program, the files in the folder
# GENERATED and the documentation under $DESTDIR$PREFIX, or removes them. Run it in the root.
set -euo pipefail

action=$1
program=$2
generated=$3

# Not every shell expands the tilde in `make PREFIX=~/.local`.
prefix=${PREFIX?}
prefix=${prefix/#\~\//$HOME/}
prefix=${prefix%/}
[[ -z $prefix || $prefix == /* ]] || prefix=$PWD/$prefix
root=${DESTDIR-}$prefix

# Debian's zsh does not look in /usr/share/zsh/site-functions.
zsh_folder=site-functions
[[ $prefix != /usr || ! -e /etc/debian_version ]] || zsh_folder=vendor-completions

declare -A sources=(
	[bin/calltrace]=$program
	[share/man/man1/calltrace.1]=$generated/calltrace.1
	[share/bash-completion/completions/calltrace]=$generated/calltrace.bash
	[share/zsh/$zsh_folder/_calltrace]=$generated/calltrace.zsh
)
for page in README.md docs/*.md; do
	sources[share/doc/calltrace/$page]=$page
done

is_system_folder() {
	[[ $root/$1 =~ ^/usr(/local)?/(bin|share|share/man)$ ]]
}

remove_empty_folders() {
	local folder=$1

	while [[ $folder == */* ]]; do
		folder=${folder%/*}
		is_system_folder "$folder" || rmdir -- "$root/$folder" 2>/dev/null || true
	done
}

fail() {
	echo "$action: cannot change $root. Use sudo, or choose another place: PREFIX=~/.local" >&2
	exit 1
}

umask 022
if [[ $action == install ]]; then
	for file in "${!sources[@]}"; do
		mode=644
		[[ $file != bin/* ]] || mode=755
		install -D -m "$mode" -- "${sources[$file]}" "$root/$file" || fail
	done
else
	# The installed version may have had other pages.
	rm -rf -- "$root/share/doc/calltrace" || fail
	for file in "${!sources[@]}"; do
		rm -f -- "$root/$file" || fail
		remove_empty_folders "$file"
	done
fi
