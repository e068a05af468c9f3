#!/bin/sh
# remote.sh HOST COMMAND...: what rsh is to a real cluster, for the hosts of hosts.sh.
pid=$(cat "/run/$1.pid") || exit
shift
exec nsenter --target "$pid" --net --uts --mount --ipc --wd sh -c "$*"
