#!/bin/bash
# Installs the Debian packages that are missing for each named purpose in the table.
set -euo pipefail

declare -A needs=(
	[build]="gcc make binutils libc6-dev libcapstone-dev libunwind-dev libjson-c-dev libelf-dev
		libdw-dev libzstd-dev libxxhash-dev libiberty-dev libbz2-dev liblzma-dev zlib1g-dev
		libzydis-dev"
	[test]="libcmocka-dev clang g++ valgrind lld llvm sqlite3 lua5.4 python3 python3-dev
		musl-tools golang-go libdebuginfod1 pypy3 python3-numpy python3-greenlet jq parallel
		dwz libdeflate0 strace mandoc zsh bash-completion dpkg-dev pkgconf util-linux mount
		rustc nodejs default-jdk-headless python3-gevent libboost-context-dev gdb lldb python3-pytest"
	[fuzz]="clang libclang-rt-dev"
	[bench]="python3 gzip sqlite3 lua5.4 time valgrind uftrace strace luajit postgresql
		default-jdk-headless util-linux"
	[deb]="dpkg-dev"
	[demo]="g++"
	[lint]="clang-format clang-tidy flake8 shellcheck"
)

# These often come from elsewhere than Debian's package, so the program on the PATH is enough.
declare -A programs=([rustc]=rustc [nodejs]=node [default-jdk-headless]=javac)

fail() {
	echo "install-packages: $*" >&2
	exit 1
}

is_installed() {
	[[ -v programs[$1] ]] && command -v "${programs[$1]}" >/dev/null && return
	[[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

wanted=()
for purpose in "$@"; do
	[[ -v needs[$purpose] ]] || fail "unknown purpose '$purpose'; choose from: ${!needs[*]}"
	for package in ${needs[$purpose]}; do
		wanted+=("$package")
	done
done

if ! command -v dpkg-query >/dev/null; then
	echo "This is not Debian or Ubuntu, so install the equivalents of: ${wanted[*]}" >&2
	exit 0
fi

missing=()
for package in "${wanted[@]}"; do
	is_installed "$package" || missing+=("$package")
done
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
if (($(id -u) != 0)); then
	command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
	apt=(sudo "${apt[@]}")
fi

echo "Installing missing packages: ${missing[*]}" >&2
# One unreachable repository fails the update, though the others may have all that is needed.
"${apt[@]}" update >&2 || echo "Going on with the package lists as they are." >&2
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 ||
	fail "could not install: ${missing[*]}; as root, run: apt-get install ${missing[*]}"
