#!/bin/bash
# deb.sh PROGRAM GENERATED FOLDER: writes FOLDER/calltrace_VERSION_amd64.deb, with no need for root.
# PROGRAM is linked with the shared libraries. Run it in the root.
set -euo pipefail

program=$1
generated=$2
folder=$3

version=$("$program" --version)
version=${version#calltrace }
package=$folder/calltrace_${version}_amd64.deb

# The maintainer of a package is whoever builds it.
name=${DEBFULLNAME:-$(git config user.name 2>/dev/null || id -un)}
address=${DEBEMAIL:-$(git config user.email 2>/dev/null || echo "$(id -un)@$(uname -n)")}

# Debian has libiberty only as an archive.
built_using=$(dpkg-query -W -f '${source:Package} (= ${source:Version})' libiberty-dev:amd64)

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/calltrace
docs=$root/usr/share/doc/calltrace

DESTDIR=$root PREFIX=/usr packaging/install.sh install "$program" "$generated"
strip --remove-section=.comment "$root/usr/bin/calltrace"
install -m 644 packaging/copyright "$docs"
cat >"$docs/changelog" <<-END
	calltrace ($version) unstable; urgency=medium

	  * Built from the source of calltrace $version.

	 -- $name <$address>  $(date -Ru -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
gzip -9n "$docs/changelog" "$root/usr/share/man/man1/calltrace.1"

cat >"$work/debian/control" <<-END
	Source: calltrace
	Maintainer: $name <$address>
	$(<packaging/control)
END
gzip -dc "$docs/changelog.gz" >"$work/debian/changelog"
mkdir "$root/DEBIAN"
(
	cd "$work"
	dpkg-shlibdeps debian/calltrace/usr/bin/calltrace
	dpkg-gencontrol -Pdebian/calltrace -V"archives=$built_using"
	cd "$root"
	find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums
)
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null
echo "Install it with: sudo apt-get install $(printf %q "$(realpath "$package")")"
