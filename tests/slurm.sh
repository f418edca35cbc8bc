#!/usr/bin/env bash
# slurm.sh start|stop FOLDER: a one-node SLURM on loopback, with all of its state in FOLDER.
# Needs root, and Debian's slurm-wlm and munge. Clients need SLURM_CONF=FOLDER/slurm.conf,
# and FOLDER/bin first in PATH.
set -euo pipefail
folder=$2
export SLURM_CONF=$folder/slurm.conf

if [ "$1" = stop ]; then
    scancel --user=root || true
    for name in slurmd slurmctld munged; do
        if [ -f "$folder/$name.pid" ]; then kill "$(cat "$folder/$name.pid")" || true; fi
    done
    exit
fi

mkdir -p "$folder/state" "$folder/spool" "$folder/bin"
# Snakemake's plugin drops SLURM_CONF inside a job, where a real cluster has /etc/slurm.
cat >"$folder/bin/srun" <<SRUN
#!/bin/sh
SLURM_CONF="$SLURM_CONF" exec "$(command -v srun)" "\$@"
SRUN
chmod +x "$folder/bin/srun"
mungekey --create --keyfile="$folder/munge.key"
munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
    --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" --seed-file="$folder/munge.seed"
host=$(hostname -s)
cat >"$SLURM_CONF" <<CONF
ClusterName=loopback
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$folder/munge.socket
SlurmUser=root
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MinJobAge=3600
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
slurmctld
slurmd
for _ in $(seq 30); do
    if [ "$(sinfo --noheader --format=%T)" = idle ]; then exit; fi
    sleep 1
done
tail "$folder"/*.log >&2
exit 1
