#!/bin/sh
# slurm.sh COMMAND...: runs a command beside a one-node Slurm that listens on loopback.
# It must start in new network, UTS, mount and PID namespaces, which take all this with them.
set -eu
[ $$ = 1 ] || { echo "$0: not in a PID namespace of its own" >&2; exit 1; }
mount -t tmpfs -o mode=755 none /run
mount -t tmpfs none /dev/shm
mkdir -p /run/slurm/state /run/slurm/spool /run/tmp
export TMPDIR=/run/tmp SLURM_CONF=/run/slurm/slurm.conf PATH="$PATH:/usr/sbin"
printf '127.0.0.1 localhost node\n' >/run/hosts
mount --bind /run/hosts /etc/hosts
hostname node
ip link set lo up
ip address add 127.0.0.2/8 dev lo # the resolver answers only once there is an address besides 127.0.0.1

cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=node(127.0.0.1)
AuthInfo=socket=/run/slurm/munge.socket
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldPidFile=/run/slurm/controller.pid
SlurmdPidFile=/run/slurm/node.pid
SlurmctldLogFile=$PWD/controller.log
SlurmdLogFile=$PWD/node.log
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=node NodeAddr=127.0.0.1 CPUs=64 State=IDLE
PartitionName=all Nodes=node Default=YES
END
mungekey --create --keyfile /run/slurm/munge.key
munged --force --key-file /run/slurm/munge.key --socket /run/slurm/munge.socket --pid-file /run/slurm/munge.pid \
	--log-file /run/slurm/munge.log --seed-file /run/slurm/munge.seed
slurmctld
until grep -qs 'Running as primary' controller.log; do sleep 0.05; done
slurmd
until [ "$(sinfo --noheader --format=%T)" = idle ]; do sleep 0.05; done
"$@"
