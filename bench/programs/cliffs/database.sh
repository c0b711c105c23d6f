#!/bin/bash
# With "create", makes a PostgreSQL cluster. Otherwise starts its server, with the default 128 MB of
# shared buffers, has two clients insert rows, and stops it.
set -eu

if ((EUID == 0)); then
	# PostgreSQL refuses to run as root.
	chmod o+x .
	install -d -o nobody database
	exec setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups bash -c "$(<"$0")" "$0" "$@"
fi

# Debian keeps the server's programs off the PATH.
for folder in /usr/lib/postgresql/*/bin; do
	PATH=$folder:$PATH
done
mkdir -p database
cd database
export PGDATA=$PWD/cluster PGHOST=$PWD PGUSER=bench PGDATABASE=postgres

if [[ ${1-} == create ]]; then
	echo "insert into visits values (:client_id);" >visit.sql
	exec initdb --no-sync --auth trust --username bench
fi

postgres -k "$PGHOST" -c listen_addresses= -c fsync=off 2>server.log &
server=$!
trap 'kill -INT $server; wait' EXIT
until pg_isready --quiet; do
	kill -0 $server
	sleep 0.02
done
psql --quiet --command "create table visits (client int)"
pgbench --no-vacuum --client 2 --transactions 1000 --file visit.sql >&2
psql --quiet --tuples-only --command "select count(*) from visits" --command "drop table visits"
