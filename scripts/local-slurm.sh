#!/usr/bin/env bash
# Runs a command with a private single-node Slurm, which listens on loopback only and stops when the command ends.
#   scripts/local-slurm.sh build/swsim sweep sweep.yaml -o results --slurm
# Needs slurmctld, slurmd, slurm-client and munge, but neither root nor their services. Exits 77 if it cannot run here.
# SWSIM_SLURM_ARRAY sets MaxArraySize.
set -euo pipefail
PATH=$PATH:/usr/sbin

unavailable() {
  echo "SKIPPED: no local Slurm, because $1" >&2
  exit 77
}

for program in munged slurmctld slurmd sbatch; do
  command -v $program >/dev/null || unavailable "$program is not installed"
done
# Slurm can bind either to every address or to that of the host's name.
host=$(uname -n)
address=$(getent ahostsv4 "$host" | awk 'NR == 1 {print $1}' || true)
[[ $address == 127.* ]] || unavailable "the host's name, $host, does not resolve to loopback"
node=${host%%.*}

# Below the range from which the kernel gives ports to clients.
free_port() {
  local port
  until port=$((20000 + RANDOM % 12000)) && ! grep -qsi ":$(printf %04x "$port") " /proc/net/tcp /proc/net/tcp6; do :; done
  echo "$port"
}

home=$(mktemp -d /tmp/swsim-slurm.XXXXXX)
daemons=()
stop() {
  if [ ${#daemons[@]} -eq 3 ]; then
    timeout 10 scancel --quiet --partition=local || true
    for _ in {1..50}; do
      [ -n "$(timeout 5 squeue --noheader 2>/dev/null)" ] || break
      sleep 0.2
    done
  fi
  for ((i = ${#daemons[@]} - 1; i >= 0; i--)); do
    kill "${daemons[i]}" 2>/dev/null || true
    wait "${daemons[i]}" || true
  done
  rm -rf "$home"
}
trap stop EXIT

# await WHAT TEST...: repeats the test until it passes, for at most a minute.
await() {
  local deadline=$((SECONDS + 60))
  until "${@:2}"; do
    if ((SECONDS > deadline)); then
      echo "$1 did not start:" >&2
      tail -n 20 "$home"/*.log >&2
      exit 1
    fi
    sleep 0.1
  done
}
node_is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }

mkdir "$home/state" "$home/spool"
(umask 077 && head -c 128 /dev/urandom >"$home/munge.key")
export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=swsim
SlurmctldHost=$node($address)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/munge
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MaxArraySize=${SWSIM_SLURM_ARRAY:-1001}
NodeName=$node NodeAddr=$address CPUs=$(nproc)
PartitionName=local Nodes=$node Default=YES State=UP
CONF
# Newer releases load a cgroup plugin even when nothing uses it, and the automatic choice needs systemd.
echo 'CgroupPlugin=cgroup/v1' >"$home/cgroup.conf"

# --force, since munged otherwise wants its socket in a folder that every user can reach.
munged --foreground --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
  --pid-file="$home/munged.pid" --seed-file="$home/munged.seed" >"$home/munged.log" 2>&1 &
daemons+=($!)
await munged test -S "$home/munge.socket"
slurmctld -D >"$home/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N "$node" >"$home/slurmd.log" 2>&1 &
daemons+=($!)
await Slurm node_is_idle

"$@"
