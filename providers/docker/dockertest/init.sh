# Process 1 of a private engine's namespaces; $1 is the engine's folder.
# When it exits, the kernel kills the daemon and every container.
set -e
ip link set lo up
mkdir -p /run/docker /run/containerd
mount -t tmpfs tmpfs /run/docker
mount -t tmpfs tmpfs /run/containerd
mkdir /run/docker/lib
mount --bind "$1/data" /run/docker/lib

# Standard input ends when the process that started the engine does. A frozen
# process cannot die, so paused containers are thawed on the way out.
thaw() {
	for state in /sys/fs/cgroup/freezer/"${1##*/}"/*/freezer.state; do
		[ ! -e "$state" ] || echo THAWED >"$state" || true
	done
}
trap 'thaw "$1"; exit' TERM
exec 3<&0
{ cat <&3; kill -TERM 1; } >/dev/null &
dockerd --config-file "$1/daemon.json" 3<&- &
wait $!
