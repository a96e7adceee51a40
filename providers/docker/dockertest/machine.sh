# Runs in new network, mount and pid namespaces, and turns them into a small
# machine with no route out. $1 is the machine's folder, and $2 its root
# filesystem, which is not changed. All ends when standard input does.
set -e
dir=$1 name=${1##*/}
cd "$dir"

if [ -z "${3-}" ]; then
	# The machine gets a cgroup of its own, which it sees as the root.
	grep -E '^[^ ]+ /sys/fs/cgroup[^ ]* cgroup2? ' /proc/mounts >cgroups
	while read -r _ point _; do
		mkdir -p "$point/$name"
		if [ -e "$point/cpuset.mems" ]; then
			cat "$point/cpuset.cpus" >"$point/$name/cpuset.cpus"
			cat "$point/cpuset.mems" >"$point/$name/cpuset.mems"
		fi
		echo 0 >"$point/$name/cgroup.procs"
	done <cgroups
	exec unshare --cgroup sh "$0" "$1" "$2" inside
fi

read -r pid _ </proc/self/stat
mkdir -p upper work root data/docker data/containerd data/containers data/home
mount -t overlay overlay -o "lowerdir=$2,upperdir=upper,workdir=work" root
mkdir -p root/proc root/sys root/dev root/run root/home root/shared root/old
mount -t proc proc root/proc
mount -t sysfs sysfs root/sys
mount --rbind /dev root/dev
mount -t tmpfs tmpfs root/dev/shm
mount -t tmpfs -o mode=755 tmpfs root/run
mount --bind shared root/shared
# An engine's own overlays cannot lie on this one.
mount --bind data/home root/home
for store in docker containerd containers; do
	mkdir -p root/var/lib/$store
	mount --bind data/$store root/var/lib/$store
done
grep -q ' /sys/fs/cgroup cgroup2 ' cgroups || mount -t tmpfs tmpfs root/sys/fs/cgroup
while read -r _ point type options _; do
	mkdir -p "root$point"
	mount -t "$type" -o "$options" cgroup "root$point"
done <cgroups
if [ -e root/sys/fs/cgroup/cgroup.controllers ]; then
	# Under cgroup v2, a group that hands controllers down may hold no process itself.
	mkdir root/sys/fs/cgroup/init
	echo 0 >root/sys/fs/cgroup/init/cgroup.procs
fi

# The user's name is long, as the paths of sockets under the home must allow for.
cat >root/etc/passwd <<'END'
root:x:0:0::/root:/bin/sh
firstname.lastname:x:4242:4242::/home/firstname.lastname:/bin/sh
END
printf 'root:x:0:\nfirstname.lastname:x:4242:\n' >root/etc/group
echo firstname.lastname:500000:65536 | tee root/etc/subuid >root/etc/subgid
echo '127.0.0.1 localhost' >root/etc/hosts
echo 'nameserver 192.0.2.53' >root/etc/resolv.conf
# crun refuses hybrid cgroups, and there is neither systemd nor the right to raise a limit.
cat >root/etc/containers/containers.conf <<'END'
[containers]
default_ulimits = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
END
install -d -o 4242 -g 4242 -m 700 root/home/firstname.lastname root/run/user/4242
chmod 755 root/run/user

cd root
pivot_root . old
hash -r
umount -l /old
mount --make-rshared /

# A rootless engine copies the host's address and default route. These lead nowhere.
ip link set lo up
ip link add eth0 type veth peer name nowhere
ip address add 192.0.2.2/24 dev eth0
ip link set nowhere up
ip link set eth0 up
ip route add default via 192.0.2.1

echo "$pid"
# The shell reaps orphans while it waits.
cat >/dev/null
