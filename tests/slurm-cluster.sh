#!/usr/bin/env bash
# A throw-away, real SLURM cluster with fake GPUs, for tests. Needs root.
#
#   env=$(slurm-cluster.sh up DIR) && eval "$env"    start; prints the exports (also DIR/env)
#   slurm-cluster.sh down DIR                        stop what `up` started
#   slurm-cluster.sh stop-node DIR NODE              kill one node and the jobs on it
#   slurm-cluster.sh start-node DIR NODE             start it again
#
#   ACCOUNTING=0       no MariaDB/slurmdbd: sacct is installed but fails
#   EXTRA_CONF='K=V'   lines appended to slurm.conf
#   ETC=FOLDER         files to put beside slurm.conf, such as topology.conf
#   NODES, PARTITIONS  another cluster than the one below, in the same form
#   UNPACKED=FOLDER    run the SLURM that unpack-slurm.sh put there, not the installed one
#   BESIDE=DIR         be a second cluster, `far`, under the slurmdbd of the one (`test`) that
#                      runs in DIR. It shares that network and that SLURM; stop it first
#
# Debian 12: apt-get install --no-install-recommends \
#   slurmctld slurmd slurm-client munge iproute2 slurmdbd mariadb-server
#
# srun and TensorFlow listen on every interface, so the whole cluster lives in a
# private network namespace that has only loopback. Ports therefore never clash,
# and jobs have no network, as on many real compute nodes. DIR/bin holds wrappers
# (sbatch, sinfo, ...) that enter the namespace, from which no other scheduler can be
# reached. As at some sites, they work only if the caller passes SLURM_CONF on. Each node has
# its own hostname, its own pid namespace, and an /etc/hosts in which all node names resolve.
#
# slurmd has the path of slurmstepd compiled in, so an unpacked SLURM must appear in /usr. It is
# laid over /usr, with its libraries, in a mount namespace that only the cluster sees.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

# name  GPUs as type:count,...  CPUs  megabytes  features
DEFAULT_NODES='v100-01 V100:2 16 64000 volta,ib
v100-02 V100:2 16 64000 volta,ib
a100-01 A100:4 16 64000 ampere,ib
t4-01 T4:1 16 64000 turing
cpu-01 - 16 64000 nogpu'
DEFAULT_PARTITIONS='PartitionName=cpu Nodes=cpu-01 Default=YES MaxTime=1-00:00:00
PartitionName=v100 Nodes=v100-[01-02] MaxTime=04:00:00
PartitionName=a100 Nodes=a100-01 MaxTime=02:00:00
PartitionName=mixed Nodes=t4-01,v100-02 MaxTime=00:30:00'
CLIENTS='sacct sacctmgr salloc sbatch scancel scontrol scrontab sinfo squeue srun sshare sstat'
ACCOUNTING=${ACCOUNTING:-1}
NODES=${NODES:-$DEFAULT_NODES}
PARTITIONS=${PARTITIONS:-$DEFAULT_PARTITIONS}
UNPACKED=${UNPACKED:-} BESIDE=${BESIDE:-}

die() { echo "slurm-cluster.sh: $*" >&2; exit 1; }

# A pid file holds "PID STARTTIME", so a recycled pid is never signalled.
start_time() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" {print $20}'; }
alive() {
    local pid started
    [[ -f $DIR/pids/$1 ]] && read -r pid started <"$DIR/pids/$1" &&
        [[ -n $started && $(start_time "$pid") == "$started" ]]
}
pid_of() { cut -d' ' -f1 "$DIR/pids/$1"; }
in_net() { "$DIR/enter" "$@"; }

spawn() { # NAME COMMAND...; the command must stay in the foreground
    local name=$1; shift
    setsid "$@" </dev/null >>"$DIR/log/$name.log" 2>&1 &
    echo "$! $(start_time $!)" >"$DIR/pids/$name"
}
spawn_in_net() { spawn "$1" "$DIR/enter" "${@:2}"; }

stop() { # NAME...: $SIGNAL (default TERM), then KILL after 10 s
    local name deadline=$((SECONDS + 10))
    for name; do if alive "$name"; then kill -"${SIGNAL:-TERM}" "$(pid_of "$name")" || true; fi; done
    for name; do
        while alive "$name" && ((SECONDS < deadline)); do sleep 0.1; done
        if alive "$name"; then kill -KILL "$(pid_of "$name")" || true; fi
        rm -f "$DIR/pids/$name"
    done
}

wait_for() { # DAEMON COMMAND...
    local name=$1 deadline=$((SECONDS + 60)); shift
    until "$@" >/dev/null 2>&1; do
        if ! alive "$name" || ((SECONDS > deadline)); then
            tail -n 15 "$DIR/log/$name.log" >&2
            die "$name did not become ready; logs are in $DIR/log"
        fi
        sleep 0.1
    done
}
netns_ready() { [[ $(<"/proc/$(pid_of netns)/comm") == sleep ]]; }
listening() { [[ -n $(in_net ss -Hltn "sport = :$1") ]]; }
node_idle() { [[ $(in_net sinfo -h -N -n "$1" -o %t | sort -u) == idle ]]; }

write_config() {
    cat >"$SLURM_CONF" <<CONF
ClusterName=$NAME
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$PORT
SlurmUser=root
AuthInfo=socket=${BESIDE:-$DIR}/munge.sock
StateSaveLocation=$DIR/state/ctld
SlurmdSpoolDir=$DIR/state/%n
SlurmctldPidFile=$DIR/state/slurmctld.pid
SlurmdPidFile=$DIR/state/%n.pid
MailProg=/bin/true
MpiDefault=none
# No cgroups: CPUs and GPUs are counted, not confined; memory is polled.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=2
JobAcctGatherParams=OverMemoryKill
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
GresTypes=gpu
# Believe the node sizes below instead of the hardware.
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=2
ReturnToService=2
KillWait=5
SlurmdTimeout=30
CONF
    if ((ACCOUNTING)); then
        cat >>"$SLURM_CONF" <<CONF
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=${BESIDE:-$DIR}/munge.sock
AccountingStorageTRES=gres/gpu
AccountingStorageEnforce=associations,limits,qos
AccountingStoreFlags=job_comment
CONF
        install -m 600 /dev/stdin "$DIR/etc/slurmdbd.conf" <<CONF
AuthInfo=socket=$DIR/munge.sock
DbdHost=localhost
SlurmUser=root
PidFile=$DIR/state/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
CONF
    fi
    echo "127.0.0.1 localhost $(hostname)" >"$DIR/etc/hosts"
    echo AutoDetect=off >"$DIR/etc/gres.conf"
    # Later releases look for cgroups even if no plugin uses them; 22.05 does not know the value.
    if [[ $(in_net slurmd -V) != *" 22."* ]]; then echo CgroupPlugin=disabled >"$DIR/etc/cgroup.conf"; fi
    local i=0 name gpus cpus megabytes features kind gres n last
    while read -r name gpus cpus megabytes features; do
        i=$((i + 1)) gres='' n=0
        [[ $gpus != - ]] || gpus=
        for kind in ${gpus//,/ }; do
            gres=${gres:-Gres=}${gres:+,}gpu:$kind
            # Without File=, SLURM does not set CUDA_VISIBLE_DEVICES.
            for ((last = n + ${kind#*:}; n < last; n++)); do
                ln -sfn /dev/null "$DIR/dev/nvidia$n"
                echo "NodeName=$name Name=gpu Type=${kind%:*} File=$DIR/dev/nvidia$n" >>"$DIR/etc/gres.conf"
            done
        done
        echo "127.0.1.$i $name" >>"$DIR/etc/hosts"
        echo "NodeName=$name NodeAddr=127.0.1.$i Port=$((NODE_PORTS + i)) Sockets=2 ThreadsPerCore=1" \
            "CoresPerSocket=$((cpus / 2)) RealMemory=$megabytes Features=$features $gres" >>"$SLURM_CONF"
    done <<<"$NODES"
    printf '%s\n' "$PARTITIONS" "${EXTRA_CONF:-}" >>"$SLURM_CONF"
    if [[ ${ETC:-} ]]; then cp -R "$ETC"/* "$DIR/etc"; fi
}

start_namespace() {
    if [[ $BESIDE ]]; then
        spawn netns "$BESIDE/enter" sleep infinity
    elif [[ $UNPACKED ]]; then
        # SLURM loads every plugin that it finds, so the installed ones must not show through.
        # shellcheck disable=SC2016
        spawn netns unshare --net --mount sh -ec 'cd "$1"
            mount -t overlay -o lowerdir=usr:/usr slurm /usr
            for plugins in usr/lib/*/slurm-wlm; do mount --bind "$plugins" "/$plugins"; done
            exec sleep infinity' - "$UNPACKED"
    else
        spawn netns unshare --net sleep infinity
    fi
    wait_for netns netns_ready
    local ns net mount=
    ns=/proc/$(pid_of netns)/ns
    net=$(readlink "$ns/net")
    [[ $ns/mnt -ef /proc/$$/ns/mnt ]] || mount="--mount=$ns/mnt --wdns=\"\$PWD\""
    install -m 755 /dev/stdin "$DIR/enter" <<ENTER
#!/bin/sh
[ "\$(readlink /proc/self/ns/net)" = '$net' ] && exec "\$@"
[ -e $DIR/pids/netns ] && [ "\$(readlink $ns/net)" = '$net' ] ||
    { echo "test cluster $DIR is down" >&2; exit 1; }
exec /usr/bin/nsenter --net=$ns/net $mount "\$@"
ENTER
}

write_clients() {
    local client
    for client in $CLIENTS; do
        install -m 755 /dev/stdin "$DIR/bin/$client" <<WRAPPER
#!/bin/sh
# Without it, SLURM would read this machine's own slurm.conf, or ask DNS for a controller.
[ "\$SLURM_CONF" ] || { echo "$client: fatal: SLURM_CONF is not set" >&2; exit 1; }
exec $DIR/enter /usr/bin/$client "\$@"
WRAPPER
    done
    # shellcheck disable=SC2016
    printf 'export SLURM_CONF=%s\nexport PATH=%s:"$PATH"\n' "$SLURM_CONF" "$DIR/bin" >"$DIR/env"
}

start_accounting() {
    local db=(--no-defaults --user=root --datadir="$DIR/state/db" --innodb-log-file-size=8M
        --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0)
    # slurmdbd uses stored procedures, so the system tables must exist.
    mariadb-install-db "${db[@]}" --skip-test-db >"$DIR/log/mariadb-install.log" 2>&1 ||
        die "mariadb-install-db failed; see $DIR/log/mariadb-install.log"
    spawn_in_net mariadb mariadbd "${db[@]}" --skip-grant-tables --bind-address=127.0.0.1 \
        --socket="$DIR/db.sock" --pid-file="$DIR/state/db.pid"
    wait_for mariadb listening 3306
    spawn_in_net slurmdbd slurmdbd -D
    wait_for slurmdbd listening 6819
}

register_cluster() {
    local command here=cluster=$NAME qos='add qos high'
    [[ -z $BESIDE ]] || qos= # all clusters share them
    for command in "add cluster $NAME" ${qos:+"$qos"} "add account bench $here" \
        "add user root account=bench $here" "modify user root where $here set defaultaccount=bench" \
        "modify user root where $here set qos=normal,high"; do
        # shellcheck disable=SC2086
        in_net sacctmgr -i $command >>"$DIR/log/sacctmgr.log" 2>&1 ||
            die "sacctmgr $command failed; see $DIR/log/sacctmgr.log"
    done
}

start_munge() {
    (umask 077; head -c 128 /dev/urandom >"$DIR/etc/munge.key")
    spawn_in_net munged munged --foreground --force --socket="$DIR/munge.sock" \
        --key-file="$DIR/etc/munge.key" --pid-file="$DIR/state/munged.pid" --seed-file="$DIR/state/munged.seed"
    wait_for munged munge --no-input --socket="$DIR/munge.sock"
}

start_node() {
    if alive "slurmd-$1"; then die "$1 is already running"; fi
    mkdir -p "$DIR/state/$1"
    rm -f "$DIR/state/$1.pid"
    # The shell stays as pid 1 to reap orphans.
    # shellcheck disable=SC2016
    spawn_in_net "slurmd-$1" unshare --uts --pid --mount-proc --kill-child sh -ec \
        'hostname "$1"; mount --bind "$2" /etc/hosts; slurmd -D -N "$1" & wait' - "$1" "$DIR/etc/hosts"
}

# Power cut: the node's pid namespace goes, and every job process in it.
stop_node() { SIGNAL=KILL stop "slurmd-$1"; }

up() {
    local tool node tools=(munged slurmctld slurmd sbatch nsenter unshare ip ss)
    if ((ACCOUNTING)); then tools+=(slurmdbd mariadbd); fi
    for tool in "${tools[@]}"; do command -v "$tool" >/dev/null || die "$tool is not installed"; done
    [[ -z $UNPACKED || -x $UNPACKED/usr/bin/sbatch ]] || die "no SLURM in $UNPACKED; run unpack-slurm.sh"
    [[ -z $BESIDE || -f $BESIDE/pids/slurmdbd ]] || die "no cluster with accounting runs in $BESIDE"
    if alive netns; then die "already running in $DIR"; fi
    if [[ -n $(ls -A "$DIR" 2>/dev/null) && ! -e $DIR/.slurm-test-cluster ]]; then
        die "$DIR is not empty and was not made by this script"
    fi
    down # leftovers of a crashed run
    rm -rf "${DIR:?}"/{bin,dev,etc,log,pids,state}
    mkdir -p "$DIR"/{bin,dev,etc,log,pids,state/ctld}
    NODE_NAMES=$(cut -d' ' -f1 <<<"$NODES" | tee "$DIR/.slurm-test-cluster")
    trap down EXIT # a failed start leaves nothing running
    start_namespace
    write_config
    write_clients
    if [[ -z $BESIDE ]]; then
        in_net ip link set lo up
        # getaddrinfo(AI_ADDRCONFIG) does not count 127.0.0.1 as a configured address.
        in_net ip addr add 127.0.0.2/8 dev lo
        start_munge
        if ((ACCOUNTING)); then start_accounting; fi
    fi
    if ((ACCOUNTING)); then register_cluster; fi
    spawn_in_net slurmctld slurmctld -D -c -i
    wait_for slurmctld listening "$PORT"
    for node in $NODE_NAMES; do start_node "$node"; done
    for node in $NODE_NAMES; do wait_for "slurmd-$node" node_idle "$node"; done
    trap - EXIT
    cat "$DIR/env"
}

down() {
    local node
    for node in $NODE_NAMES; do stop_node "$node"; done
    stop slurmctld
    stop slurmdbd
    stop mariadb munged
    stop netns
}

(($# >= 2)) || die "usage: slurm-cluster.sh up|down DIR, or stop-node|start-node DIR NODE"
((EUID == 0)) || die "needs root (namespaces)"
DIR=$(realpath -m "$2")
[[ $DIR =~ ^[A-Za-z0-9_./-]{2,80}$ ]] || die "DIR must be a plain path of at most 80 characters (it holds sockets)"
NODE_NAMES=$(cat "$DIR/.slurm-test-cluster" 2>/dev/null || true)
export SLURM_CONF=$DIR/etc/slurm.conf
NAME=test PORT=6817 NODE_PORTS=17000
if [[ $BESIDE ]]; then BESIDE=$(realpath -m "$BESIDE") NAME=far PORT=6827 NODE_PORTS=18000; fi
case $1 in
up) up ;;
down) down ;;
stop-node | start-node)
    grep -qxF -- "${3:-}" <<<"$NODE_NAMES" || die "unknown node '${3:-}'"
    alive netns || die "not running in $DIR"
    if [[ $1 == stop-node ]]; then stop_node "$3"; else start_node "$3"; fi
    ;;
*) die "unknown command '$1'" ;;
esac
