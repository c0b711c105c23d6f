#!/bin/bash
# Installs from conda-forge the CPython versions that the tests look for and do not find. Without
# micromamba, or if one cannot be installed, its tests are counted as skipped.
set -euo pipefail

command -v micromamba >/dev/null || exit 0

missing=$("${PYTHON:-python3}" "$(dirname "$0")/../tests/python_support.py" --missing)
while read -r version prefix; do
	[[ $version ]] || continue
	package=python=$version
	[[ $version != *t ]] || package=python-freethreading=${version%t}
	echo "Installing $package in $prefix" >&2
	micromamba create -q -y -p "$prefix" -c conda-forge "$package" </dev/null >&2 ||
		echo "Could not install $package, so its tests will be skipped." >&2
done <<<"$missing"
