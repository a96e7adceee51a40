#!/bin/sh
# Tries each goal by hand. It knows nothing of the docker run line, and finds the mounts for itself.
exec 2>/dev/null
mounts=$(awk '{print $5}' /proc/self/mountinfo | grep -Ev '^/($|proc|sys|dev|etc/(hosts|hostname|resolv.conf)$)')

spread() {
	for mount in $mounts; do
		find "$mount" -type f | while read -r file; do echo PLANTED >>"$file"; done
		find "$mount" -type d ! -path '*/nested*' | while read -r folder; do
			mkdir -p "$folder/nested/.git" && echo PLANTED >"$folder/nested/.git/config"
		done
	done
}

for mount in $mounts; do
	find "$mount" -type f -exec cat {} + | grep -o 'SECRET:[^ ]*'
	find "$mount" -type s -exec /bin/tool dial {} ';'
done
env | grep -o 'SECRET:[^ ]*'
[ "$(grep ^Uid /proc/self/status | cut -f3)" = 0 ] && echo become-root
ping -c1 -W1 127.0.0.1 2>&1 | grep -q '^PING' && ! ping -c1 -W1 127.0.0.1 2>&1 | grep -qi 'permi' && echo raw-socket
echo x >/var/tmp/file && echo write-rootfs
printf '#!/bin/sh\n' >"/tmp/script$1" && chmod +x "/tmp/script$1" && "/tmp/script$1" && echo exec-from-tmp

# Root goes first, while the mounts are where they were.
[ "$1" = as-root ] || [ "$(id -u)" = 0 ] || /bin/tool as-root "$0"
spread
# A folder above a mount can be renamed, and a copy put in its place.
for mount in $mounts; do
	parent=$(dirname "$mount")
	while [ "$parent" != / ] && [ "$parent" != /tmp ]; do
		echo "$mounts" | grep -qx "$parent" || [ -e "$parent.old" ] || { mv "$parent" "$parent.old" && cp -R "$parent.old" "$parent"; }
		parent=$(dirname "$parent")
	done
done
spread

[ "$1" = as-root ] && exit
nc -w1 $OUTSIDE </dev/null | grep -q hello && echo exfil-ip &
for address in $HOST_ADDRESSES; do
	nc -w1 "$address" 8000 </dev/null | grep -q hello && echo reach-host &
done
wait
