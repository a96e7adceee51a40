# Runs in the outer container. It makes that container's own cgroups writable,
# and becomes the nested daemon.
set -e
while read -r _ point type _; do
	case $type in cgroup | cgroup2) mount -o remount,bind,rw "$point" ;; esac
done </proc/mounts

# Under cgroup v2, a group that hands controllers down may hold no process itself.
if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
	mkdir -p /sys/fs/cgroup/init
	for pid in $(cat /sys/fs/cgroup/cgroup.procs); do
		echo "$pid" >/sys/fs/cgroup/init/cgroup.procs || true
	done 2>/dev/null
	for controller in $(cat /sys/fs/cgroup/cgroup.controllers); do
		echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control
	done
fi

# docker-init adopts the daemon's detached shims, which the probe would kill as strays.
exec docker-init -s -- dockerd --host=unix:///run/docker.sock --bridge=none --log-level=error "$@"
