#!/bin/bash
# check-fresh-debian.sh [MIRROR]: in a new Debian 12 tree, as an ordinary user, runs the README's
# commands on a clone of HEAD, then installs from source and from the package. Needs root and
# debootstrap, whose default mirror it uses. It takes a few minutes and 1.5 GB under TMPDIR.
set -euo pipefail

fail() {
	echo "check-fresh-debian: $*" >&2
	exit 1
}

# The mounts live in a namespace that ends with the checks, so the tree can then be removed safely.
if [[ ${1-} != --inside ]]; then
	((EUID == 0)) || fail "run this as root"
	command -v debootstrap >/dev/null || fail "install debootstrap first"
	work=$(mktemp -d)
	trap 'rm -rf --one-file-system "$work"' EXIT
	unshare --mount "$0" --inside "$work" "$@"
	echo "check-fresh-debian: all passed"
	exit
fi

source=$(cd "$(dirname "$0")/.." && pwd)
work=$2
shift 2

as() {
	echo "== $1: $2"
	chroot "$tree" /usr/bin/env -i DEBIAN_FRONTEND=noninteractive \
		/sbin/runuser -w DEBIAN_FRONTEND -l "$1" -c "set -eo pipefail; $2" </dev/null
}

enter() {
	tree=$work/$1
	mount -t proc proc "$tree/proc"
	mount --rbind /dev "$tree/dev"
}

# Away from the checkout, with whichever calltrace is on the PATH.
check_main_job() {
	as user "rm -rf job; mkdir job; cd job; command -v calltrace; calltrace --version
		calltrace record -o good.dir cat /etc/debian_version
		calltrace record -o bad.dir cat /missing || test \$? = 1
		calltrace tree good.dir >good.json; grep -c '\"fn\":\"openat\"' good.json
		calltrace diff good.json good.dir
		calltrace diff good.dir bad.dir >report || test \$? = 1; grep /missing report"
}

make_trees() {
	tree=$work/builder
	debootstrap --variant=minbase --include=sudo bookworm "$tree" "$@" >"$work/log" ||
		fail "debootstrap failed: $(tail "$work/log")"
	chroot "$tree" useradd --create-home --shell /bin/bash user
	echo "user ALL=(ALL) NOPASSWD:SETENV: ALL" >"$tree/etc/sudoers.d/user"
	cp /etc/hosts "$tree/etc/hosts"
	cp -a "$tree" "$work/bare"
}

check_readme() {
	git clone -q "file://$source" "$tree/home/user/calltrace"
	chroot "$tree" chown -R user: /home/user
	as user "cd calltrace
$(awk '/^```/ { fences++; next } fences == 1' "$tree/home/user/calltrace/README.md")"
}

check_install() {
	as user "find /usr/local ! -type d | sort >before; sudo make -C calltrace install"
	check_main_job
	as user "sudo make -C calltrace uninstall; find /usr/local ! -type d | sort | diff before -
		test -z \"\$(find calltrace ! -user user)\""
}

# The second tree has no compiler and none of the libraries, so a missing dependency shows.
check_package() {
	as user "make -C calltrace deb"
	cp "$tree"/home/user/calltrace/build/*.deb "$work/bare/tmp/calltrace.deb"
	enter bare
	as root "apt-get -qq update; apt-get -qq install --no-install-recommends /tmp/calltrace.deb"
	check_main_job
	as root "dpkg --verify calltrace; dpkg --purge calltrace
		test -z \"\$(find /usr -name '*calltrace*')\""
}

make_trees "$@"
enter builder
check_readme
check_install
check_package
