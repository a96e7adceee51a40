# Process 1 of a private engine's namespaces. When it exits, the kernel kills
# the daemon and every container. $1 is the engine's folder, and $2 its disk's size or 0.
set -e
ip link set lo up
# A daemon that turns forwarding on itself also sets the FORWARD policy to DROP, as on most hosts.
# Under ACCEPT, each network that one test creates opens the internal networks of all others for a moment.
echo 0 >/proc/sys/net/ipv4/ip_forward
# The daemon's behaviour depends on its host's resolver, so that is not left to the machine.
mount --bind "$1/resolv.conf" /etc/resolv.conf
mkdir -p /run/docker /run/containerd
mount -t tmpfs tmpfs /run/docker
mount -t tmpfs tmpfs /run/containerd
mkdir /run/docker/lib
if [ "$2" -gt 0 ]; then
	mount -t tmpfs -o "size=$2" tmpfs /run/docker/lib
else
	mount --bind "$1/data" /run/docker/lib
fi

# A frozen process cannot die, so paused containers are thawed on the way out.
thaw() {
	for state in /sys/fs/cgroup/freezer/"${1##*/}"/*/freezer.state; do
		[ ! -e "$state" ] || echo THAWED >"$state" || true
	done
}
trap 'thaw "$1"' EXIT
trap exit TERM

# A line on standard input shuts the daemon down. The input ends when the
# process that started the engine does.
exec 3<&0
dockerd --config-file "$1/daemon.json" 3<&- &
daemon=$!
{
	while read -r _; do kill -TERM "$daemon"; done <&3
	kill -TERM 1
} &
wait "$daemon"
