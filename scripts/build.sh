#!/bin/sh
# Builds a release: stripped binaries, Termux packages, install.sh and SHA256SUMS.
# The same commit and Go version give the same bytes.
set -eu

all='android-arm64 linux-arm linux-amd64 linux-arm64 darwin-arm64 darwin-amd64 windows-amd64'
prefix=/data/data/com.termux/files/usr
max_android_bytes=18000000

usage() {
	cat <<END
usage: scripts/build.sh [-o FOLDER] [TARGET...]

FOLDER is dist by default. With no TARGET, all but native are built.
  android-arm64  Termux on nearly every phone, with the aarch64 package
  linux-arm      32-bit ARM Termux and Linux, with the arm package
  linux-amd64    x86_64 Termux and Linux, with the x86_64 package
  linux-arm64, darwin-arm64, darwin-amd64
  windows-amd64  the bridge only
  native         this machine, as FOLDER/termux-mcp
VERSION replaces the version that git gives.
END
}

fail() {
	printf 'build.sh: %s\n' "$1" >&2
	exit "${2:-1}"
}

# describe prints a version that dpkg accepts and that grows with each commit.
describe() {
	if [ ! -e .git ] || ! git rev-parse -q --verify HEAD >/dev/null 2>&1; then
		echo 0.0.0
	elif tag=$(git describe --tags --match 'v[0-9]*' --dirty=.dirty 2>/dev/null); then
		echo "$tag" | sed 's/^v//; s/-\([0-9]*\)-g/+\1.g/'
	else
		echo "0.0.0+$(git rev-list --count HEAD).g$(git describe --always --abbrev=7 --exclude '*' --dirty=.dirty)"
	fi
}

# compile FILE LDFLAGS, for the GOOS and GOARCH of the environment.
compile() {
	file=$1 ldflags="-s -w -X termux-mcp/internal/cli.version=$version $2"
	# The daemon and the bridge speak only HTTP/1.1.
	go build -trimpath -buildvcs=false -tags nethttpomithttp2 -ldflags="$ldflags" -o "$file" .
}

native() (
	# Go links for Android without a C compiler only on arm64.
	case $(go env GOOS)/$(go env GOARCH) in
	android/arm64) export CGO_ENABLED=0 ;;
	android/*) export CGO_ENABLED=1 ;;
	*) export CGO_ENABLED=0 ;;
	esac
	compile "$out/termux-mcp" ''
)

# cross TARGET FILE
cross() (
	extra=
	[ "$1" != linux-amd64 ] || extra='-R 16384' # x86_64 Android may have 16 KB pages
	GOOS=${1%-*} GOARCH=${1#*-} GOARM=7 GOARM64=v8.0 GOAMD64=v1 CGO_ENABLED=0
	export GOOS GOARCH GOARM GOARM64 GOAMD64 CGO_ENABLED
	compile "$2" "$extra"
)

# package BINARY ARCHITECTURE
package() {
	if ! command -v dpkg-deb >/dev/null; then
		echo "build.sh: no $2 package, as dpkg-deb is not installed" >&2
		return
	fi
	root=$work/$2 service=$prefix/var/service/termux-mcp
	mkdir -p "$root/DEBIAN" "$root$prefix/bin"
	cp "$1" "$root$prefix/bin/termux-mcp"
	GOOS='' GOARCH='' go run ./scripts/servicefiles "$prefix" "$root$service"
	: >"$root$service/down" # nothing listens until the owner asks
	printf '%s\n' "$service/down" "$service/finish" "$service/log/run" "$service/run" >"$root/DEBIAN/conffiles"
	cat >"$root/DEBIAN/control" <<END
Package: termux-mcp
Version: $version
Architecture: $2
Maintainer: termux-mcp
Installed-Size: $(($(wc -c <"$1") / 1024))
Recommends: termux-services
Description: MCP daemon with shell and file tools for AI agents
END
	# An upgrade restarts nothing: an agent may be running it, and the first release would end dpkg with its other commands.
	cat >"$root/DEBIAN/postinst" <<END
#!$prefix/bin/sh
if [ -n "\$2" ]; then
	echo 'A running daemon keeps the old version until: termux-mcp restart'
else
	echo 'Start the daemon with: termux-mcp service install'
fi
END
	cat >"$root/DEBIAN/postrm" <<END
#!$prefix/bin/sh
[ "\$1" != remove ] || sv down $service >/dev/null 2>&1 || true
END
	find "$root" -exec chmod 755 {} +
	chmod 644 "$root/DEBIAN/control" "$root/DEBIAN/conffiles" "$root$service/down"
	rm -f "$out"/termux-mcp_*_"$2".deb
	# Debian's checks object to the underscore in Termux's x86_64.
	SOURCE_DATE_EPOCH=$epoch dpkg-deb --nocheck -Zxz -z2 --root-owner-group \
		--build "$root" "$out/termux-mcp_${version}_$2.deb" >/dev/null 2>"$work/errors" || fail "$(cat "$work/errors")"
}

release() {
	case $1/$(go env GOVERSION) in
	linux-arm/go1.26.[012]) fail 'linux-arm needs Go 1.26.3 or later; what earlier ones build dies at its start on Android 8 to 10' ;;
	esac
	binary=termux-mcp-$1
	[ "$1" != windows-amd64 ] || binary=$binary.exe
	cross "$1" "$work/$binary"
	bytes=$(($(wc -c <"$work/$binary")))
	if [ "$1" = android-arm64 ] && [ "$bytes" -gt "$max_android_bytes" ]; then
		fail "$binary has $bytes bytes, and the limit is $max_android_bytes"
	fi
	case $1 in
	android-arm64) package "$work/$binary" aarch64 ;;
	linux-arm) package "$work/$binary" arm ;;
	linux-amd64) package "$work/$binary" x86_64 ;;
	esac
	mv -f "$work/$binary" "$out/$binary"
	echo "$out/$binary: $bytes bytes, version $version"
}

checksums() (
	cp scripts/install.sh "$out/install.sh"
	cd "$out"
	LC_ALL=C
	if command -v sha256sum >/dev/null; then
		sha256sum install.sh termux-mcp[-_]*
	else
		shasum -a 256 install.sh termux-mcp[-_]*
	fi >SHA256SUMS
)

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
out=$checkout/dist
case ${1:-} in
-h | --help) usage && exit ;;
-o)
	[ -n "${2:-}" ] || fail '-o needs a folder' 2
	out=$2
	shift 2
	;;
esac
# shellcheck disable=SC2086 # a list of words
[ $# -gt 0 ] || set -- $all
for target; do
	known=
	for name in $all native; do
		[ "$target" != "$name" ] || known=yes
	done
	[ -n "$known" ] || fail "there is no target '$target'; use $all or native" 2
done
command -v go >/dev/null || fail 'go is not installed; in Termux: pkg install golang'
case $out in /*) ;; *) out=$PWD/$out ;; esac
cd "$checkout"
version=${VERSION:-$(describe)}
version=${version#v}
case $version in
[!0-9]* | '' | *[!0-9A-Za-z.+~-]*)
	fail "the version '$version' must start with a digit, as 1.2.3 does, and hold only letters, digits and .+~-" 2
	;;
esac
epoch=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || echo 0)}
mkdir -p "$out"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

for target; do
	if [ "$target" = native ]; then native; else release "$target"; fi
done
[ "$*" = native ] || checksums
