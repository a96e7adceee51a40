#!/usr/bin/env bash
# Usage: unpack-debian.sh SUITE FOLDER [PACKAGE...]
# Unpacks Docker and Podman of a Debian suite into a root filesystem, without
# installing anything. The tests run those engines from it.
set -euo pipefail
suite=$1
root=$2
shift 2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
mkdir -p "$work"/{empty,lists/partial,cache/archives/partial}
: >"$work/status"
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$work/sources.list"
cat >"$work/apt.conf" <<CONF
Dir::Etc::SourceList "$work/sources.list";
Dir::Etc::SourceParts "$work/empty";
Dir::State::Lists "$work/lists";
Dir::State::status "$work/status";
Dir::Cache "$work/cache";
Acquire::Languages "none";
Acquire::Check-Valid-Until "false";
Acquire::Retries "3";
CONF
apt-get -c "$work/apt.conf" -qq update
apt-get -c "$work/apt.conf" -qq install --download-only --no-install-recommends \
	base-files dash bash coreutils util-linux mount grep sed mawk procps iptables nftables iproute2 \
	docker.io docker-cli rootlesskit slirp4netns uidmap podman runc netavark aardvark-dns passt "$@"

mkdir -p "$root"/usr/{bin,sbin,lib,lib64}
for folder in bin sbin lib lib64; do
	ln -sfn "usr/$folder" "$root/$folder"
done
for package in "$work"/cache/archives/*.deb; do
	dpkg-deb --fsys-tarfile "$package" |
		tar -x -C "$root" --keep-directory-symlink --exclude=./usr/share/{doc,man,locale}
done

# What the packages' own scripts would have done.
for tool in ip{,6}tables{,-save,-restore}; do
	ln -sfn xtables-nft-multi "$root/usr/sbin/$tool"
done
ln -sfn mawk "$root/usr/bin/awk"
rm -rf "$root/var/run"
ln -s /run "$root/var/run"
install -d -m 1777 "$root/tmp" "$root/var/tmp"
chmod 755 "$root"
