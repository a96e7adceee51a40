# Boots a virtual machine with systemd, cgroup v2 and swap, and no network. $1 is
# an empty folder but for bin/, which the guest gets, and $2 the root filesystem.
# Each line of standard input is an account and a script in base64. The answer is
# a line with the exit status, and the script's two outputs in base64.
set -e
cd "$1"
for kernel in /boot/vmlinuz-*-cloud-amd64; do :; done
cp -a "$2" root
mkdir -p root/usr/lib/modules root/usr/local/bin root/etc/systemd/system/multi-user.target.wants root/var/lib/systemd/linger
cp -a "/lib/modules/${kernel#*vmlinuz-}" root/usr/lib/modules/
cp bin/* root/usr/local/bin/

cd root
printf 'root:x:0:0::/root:/bin/sh\nstudent:x:4242:4242::/home/student:/bin/sh\n' >etc/passwd
printf 'root:x:0:\ndocker:x:400:\nstudent:x:4242:\n' >etc/group
echo student:500000:65536 | tee etc/subuid >etc/subgid
echo '127.0.0.1 localhost' >etc/hosts
echo 'nameserver 192.0.2.53' >etc/resolv.conf
echo 0123456789abcdef0123456789abcdef >etc/machine-id
printf 'account required pam_permit.so\nsession required pam_systemd.so\n' >etc/pam.d/systemd-user
rm -f etc/pam.d/other
install -d -o 4242 -g 4242 home/student
: >var/lib/systemd/linger/student
for unit in getty@tty1 serial-getty@ttyS0 ldconfig systemd-firstboot systemd-hwdb-update systemd-journal-catalog-update systemd-udev-trigger; do
	ln -sf /dev/null "etc/systemd/system/$unit.service"
done
cat >usr/local/bin/serve <<'END'
stty -F /dev/ttyS1 raw -echo
exec </dev/ttyS1 >/dev/ttyS1
swapon /dev/nvme0n2
# A rootless engine copies the host's address and default route. These lead nowhere.
ip link add eth0 type veth peer name nowhere
ip address add 192.0.2.2/24 dev eth0
ip link set nowhere up
ip link set eth0 up
ip route add default via 192.0.2.1
echo ready
while read -r account script; do
	echo "$script" | base64 -d >/run/script
	set -- env HOME=/root sh /run/script
	if [ "$account" = user ]; then
		set -- setpriv --reuid 4242 --regid 4242 --clear-groups env XDG_RUNTIME_DIR=/run/user/4242 \
			systemd-run --user --quiet --pipe --wait -p Delegate=yes -p KillMode=process -E PATH="$PATH" sh /run/script
	fi
	"$@" </dev/null >/run/out 2>/run/err
	echo "$? $(base64 -w0 /run/out) $(base64 -w0 /run/err)"
done
END
cat >etc/systemd/system/serve.service <<'END'
[Unit]
Wants=user@4242.service
After=user@4242.service
[Service]
ExecStart=/bin/sh /usr/local/bin/serve
END
ln -s ../serve.service etc/systemd/system/multi-user.target.wants/
cd ..

mke2fs -q -t ext4 -O ^has_journal -d root root.img 4G >&2
rm -rf root
truncate -s 512M swap.img
chmod 600 swap.img
mkswap swap.img >&2
# That kernel has NVMe and ext4 built in, so it needs no initramfs.
exec setpriv --pdeathsig KILL qemu-system-x86_64 -accel tcg,thread=multi -cpu qemu64 -smp 2 -m 3072 -nodefaults -display none -nic none -no-reboot \
	-kernel "$kernel" -append 'root=/dev/nvme0n1 rw console=ttyS0 panic=-1 apparmor=0 mitigations=off nvme_core.io_timeout=600 systemd.default_timeout_start_sec=900' \
	-device nvme,serial=a -drive if=none,id=root,format=raw,file=root.img,cache=unsafe -device nvme-ns,drive=root,nsid=1 \
	-drive if=none,id=swap,format=raw,file=swap.img,cache=unsafe -device nvme-ns,drive=swap,nsid=2 \
	-serial file:console.log -serial stdio
