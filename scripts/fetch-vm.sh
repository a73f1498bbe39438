#!/bin/sh
# Fetches what the tests in internal/test/vm boot: Debian's arm64 kernel, a few of its modules, busybox and dash.
# It needs Debian's apt, and changes nothing outside the user's cache folder.
set -eu

out=${XDG_CACHE_HOME:-$HOME/.cache}/termux-mcp-vm
[ ! -e "$out/kernel" ] || exit 0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache/archives/partial
: >status

# arm64 runs apt-get or apt-cache on a package list of its own.
arm64() {
	program=$1
	shift
	"$program" -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
		-o Dir::State::Lists="$work/lists" -o Dir::State::Status="$work/status" -o Dir::Cache="$work/cache" "$@"
}

arm64 apt-get update
kernel=$(arm64 apt-cache depends linux-image-arm64 | awk '/Depends/ { print $2 }')
arm64 apt-get download "$kernel" busybox-static dash libc6
for package in ./*.deb; do
	dpkg-deb -x "$package" all
done

rm -rf "$out"
mkdir -p "$out/root/bin" "$out/root/lib" "$out/root/modules" "$out/root/system/bin"
pick() { find all -type f -path "*/$1" | head -n 1; }
cp "$(pick bin/busybox)" "$out/root/bin/busybox"
cp "$(pick bin/dash)" "$out/root/bin/sh" # as in Termux
cp "$(pick libc.so.6)" "$(pick ld-linux-aarch64.so.1)" "$out/root/lib/"
# The android binary asks for Android's linker, and glibc's loader can stand in for it.
ln -s /lib/ld-linux-aarch64.so.1 "$out/root/system/bin/linker64"
# The numbers give the order of loading.
number=10
for module in virtio_mmio virtio_blk crc32_generic zstd_compress lz4_compress lz4hc_compress f2fs nls_utf8 exfat; do
	file=$(pick "$module.ko*")
	[ -z "$file" ] || cp "$file" "$out/root/modules/$number-${file##*/}" # one that is missing is built in
	number=$((number + 1))
done
cp "$(pick 'vmlinuz-*')" "$out/kernel"
