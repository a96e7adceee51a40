# Runs a script on a machine of machine.sh. The arguments are the machine's
# folder, its process 1, the account and the script.
set -e
dir=$1 pid=$2 account=$3
while read -r _ point _; do
	group=$point/${dir##*/}
	[ ! -d "$group/init" ] || group=$group/init
	echo 0 >"$group/cgroup.procs"
done <"$dir/cgroups"
set -- sh -c "$4"
if [ "$account" = user ]; then
	set -- setpriv --reuid 4242 --regid 4242 --clear-groups \
		env HOME=/home/firstname.lastname USER=firstname.lastname XDG_RUNTIME_DIR=/run/user/4242 "$@"
fi
exec nsenter --target "$pid" --net --mount --pid --uts --ipc --cgroup env -i PATH=/shared:/usr/sbin:/usr/bin HOME=/root "$@"
