#!/bin/bash
# Builds an extension, records a script that uses it, and prints that part of the tree.
# It works in build/extension, or in the folder given. PYTHON names the interpreter.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
calltrace=$(realpath -m "${CALLTRACE:-$here/../../build/calltrace}")
folder=${1:-$here/../../build/extension}
python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')

if [[ ! -x $calltrace ]]; then
	echo "show: $calltrace is not built; run 'make'" >&2
	exit 2
fi

mkdir -p "$folder"
cd "$folder"
cp "$here/parcels.py" .
gcc -g -shared -fPIC -I"$headers" "$here/ranking.c" -o ranking.so
"$calltrace" record "$python" parcels.py
"$calltrace" tree --root heaviest >tree.json
"$python" "$here/outline.py" heaviest <tree.json
