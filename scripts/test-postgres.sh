#!/bin/sh
# Start a throwaway PostgreSQL on loopback, and print its address for TEST_DATABASE_URL.
# To stop it: kill the process that the first line of postmaster.pid names.
set -eu
bin=$(pg_config --bindir)
folder=$(mktemp -d)
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
as=""
if [ "$(id -u)" = 0 ]; then # PostgreSQL refuses to run as root
    chown postgres "$folder"
    as="setpriv --reuid postgres --regid postgres --clear-groups"
fi
cd "$folder"
$as "$bin/initdb" --pgdata data --username postgres --auth trust --encoding UTF8 --no-sync >&2
$as "$bin/pg_ctl" start --pgdata data --log log --wait \
    --options "-h 127.0.0.1 -p $port -k $folder -c max_connections=400 -c fsync=off" >&2
echo "Its data is in $folder/data" >&2
echo "postgresql://postgres@127.0.0.1:$port/postgres"
