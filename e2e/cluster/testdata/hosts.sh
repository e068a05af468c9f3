#!/bin/sh
# hosts.sh COMMAND...: runs a command on a login node with three hosts, alpha, beta and
# gamma, on a private bridge. The current folder is shared; ./local is each host's own.
# It must start in new network, UTS, mount and PID namespaces, which take all this with them.
set -eu
[ $$ = 1 ] || { echo "$0: not in a PID namespace of its own" >&2; exit 1; }
mount -t tmpfs none /run
mkdir -p local /run/tmp
export TMPDIR=/run/tmp
printf '127.0.0.1 localhost\n10.0.0.1 login\n10.0.0.2 alpha\n10.0.0.3 beta\n10.0.0.4 gamma\n' >/run/hosts
mount --bind /run/hosts /etc/hosts
hostname login
ip -batch - <<END
link set lo up
link add bridge0 type bridge
address add 10.0.0.1/24 dev bridge0
link set bridge0 up
END

number=2
for host in alpha beta gamma; do
	mkfifo "/run/$host.made"
	unshare --net --uts --mount --ipc sh -ec "
		hostname $host
		for folder in local /dev/shm /run/tmp; do mount -t tmpfs none \$folder; done
		echo >/run/$host.made
		exec sleep infinity" &
	echo $! >"/run/$host.pid"
	read -r _ <"/run/$host.made"
	ip link add "$host" master bridge0 up type veth peer name eth0 netns $!
	nsenter --target $! --net ip -batch - <<END
link set lo up
address add 10.0.0.$number/24 dev eth0
link set eth0 up
END
	number=$((number + 1))
done
"$@"
