# Turns a vendor's machine into a lab sandbox, as root, and becomes the probe.
# Arguments: ARCHIVE RESOLV_CONF [FOLDER...] -- COMMAND...
set -e
archive=$1 resolv_conf=$2
shift 2
(
	PATH=/usr/sbin:/usr/bin:/sbin:/bin
	# The vendor's own files win, so its tools and its agent keep working.
	tar -xzpf "$archive" -C / --numeric-owner --skip-old-files --keep-directory-symlink
	rm "$archive"
	while [ "$1" != -- ]; do
		mkdir -p "$1"
		chmod a+rwx "$1"
		shift
	done
	# These may fail: the engine reads the file back, and a listener reports a refused port.
	set +e
	exec 2>/dev/null
	chattr -i /etc/resolv.conf
	printf %s "$resolv_conf" >/etc/resolv.conf
	echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
	true
) </dev/null >&2
while [ "$1" != -- ]; do shift; done
shift
cd /
exec "$@"
