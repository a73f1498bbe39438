#!/bin/sh
# Installs or upgrades termux-mcp. It changes one file, and only once the new one has been
# checked and has run; the token and the settings are never touched. A running daemon is restarted,
# and its commands run on.
set -eu

usage() {
	cat <<END
usage: install.sh [--bin FOLDER] [SOURCE]

SOURCE is one of these, and by default the one that holds this script:
  a release's folder or URL  takes this machine's binary and checks it against SHA256SUMS
  a checkout or a git URL    builds it with Go
FOLDER is \$PREFIX/bin in Termux and ~/.local/bin elsewhere.
END
}

fail() {
	printf 'install.sh: %s\n' "$1" >&2
	exit "${2:-1}"
}

in_termux() {
	case ${PREFIX:-} in
	'') return 1 ;;
	*/com.termux/*) ;;
	*) [ -n "${TERMUX_VERSION:-}" ] ;;
	esac
}

# need PROGRAM PACKAGE
need() {
	command -v "$1" >/dev/null && return
	if in_termux; then fail "$1 is not installed; run: pkg install $2"; fi
	fail "$1 is not installed"
}

# target names the release binary for this machine.
target() {
	machine=$(uname -m) system=$(uname -s)
	if in_termux; then
		# A 32-bit Termux may run on a 64-bit kernel.
		machine=$(dpkg --print-architecture 2>/dev/null) || machine=$(uname -m)
		system=Termux
	fi
	case $system/$machine in
	Termux/aarch64 | Termux/arm64) echo android-arm64 ;;
	Darwin/arm64) echo darwin-arm64 ;;
	Darwin/x86_64) echo darwin-amd64 ;;
	Linux/aarch64) echo linux-arm64 ;;
	Termux/x86_64 | Termux/amd64 | Linux/x86_64) echo linux-amd64 ;;
	Termux/arm* | Linux/armv[78]*) echo linux-arm ;;
	*) fail "a release has no binary for $system on $machine; install from a checkout or a git URL" ;;
	esac
}

# fetch NAME copies a file of the release into the work folder.
fetch() {
	if [ -d "$source" ]; then
		cp -- "$source/$1" "$work/$1"
	else
		curl -fsSL --connect-timeout 20 --speed-limit 1 --speed-time 60 -o "$work/$1" --url "${source%/}/$1"
	fi
}

from_release() {
	name=termux-mcp-$(target)
	want=$(tr -d '\r' <"$work/SHA256SUMS" | sed -n "s/^\([0-9a-fA-F]\{64\}\) [ *]$name\$/\1/p" | tr A-F a-f)
	[ -n "$want" ] || fail "SHA256SUMS in $source does not list $name; nothing was changed"
	fetch "$name" || fail "cannot get $name from $source; nothing was changed"
	if command -v sha256sum >/dev/null; then
		got=$(sha256sum <"$work/$name")
	else
		got=$(shasum -a 256 <"$work/$name")
	fi
	[ "${got%% *}" = "$want" ] ||
		fail "the checksum of $name is ${got%% *}, but SHA256SUMS says $want; nothing was changed. Get the release again."
	mv "$work/$name" "$work/termux-mcp"
}

# from_checkout FOLDER
from_checkout() {
	[ -f "$1/scripts/build.sh" ] || fail "$source is neither a release (no SHA256SUMS) nor termux-mcp's source (no scripts/build.sh)"
	need go golang
	echo 'Building; the first time takes a few minutes on a phone.'
	sh "$1/scripts/build.sh" -o "$work" native || fail 'the build failed; nothing was changed'
}

from_git() {
	need git git
	GIT_TERMINAL_PROMPT=0 git clone -q -- "$source" "$work/checkout" ||
		fail "$source is neither a release (no SHA256SUMS) nor a git repository that can be read; nothing was changed"
	from_checkout "$work/checkout"
}

obtain() {
	case $source in
	*.git | *.git/)
		from_git
		return
		;;
	esac
	if [ -f "$source/SHA256SUMS" ]; then
		fetch SHA256SUMS
		from_release
		return
	elif [ -d "$source" ]; then
		from_checkout "$(CDPATH='' cd -- "$source" && pwd)"
		return
	fi
	case $source in
	http://* | https://* | file://*)
		need curl curl
		if fetch SHA256SUMS 2>"$work/why"; then
			from_release
		else
			printf 'No release there (%s); trying git.\n' "$(cat "$work/why")"
			from_git
		fi
		;;
	*:*) from_git ;;
	*) fail "there is no folder $source" ;;
	esac
}

# place renames the binary over the old one, which a running daemon keeps using meanwhile.
place() {
	mkdir -p -- "$bin" || fail "cannot make $bin; choose another folder with --bin"
	[ ! -d "$program" ] || fail "$program is a folder"
	staged=$bin/.termux-mcp.$$
	cp "$work/termux-mcp" "$staged" || fail "cannot write to $bin; choose another folder with --bin"
	chmod 755 "$staged"
	# The Google Play build of Termux loads only arm64 release binaries.
	version=$("$staged" version) || fail 'the new binary does not run here, so nothing was changed; install from a checkout or a git URL'
	if cmp -s "$staged" "$program"; then
		echo "$version is already installed as $program"
		return
	fi
	mv -f "$staged" "$program"
	replaced=yes
	echo "Installed $version as $program"
}

finish() {
	case :$PATH: in
	*:"$bin":*) ;;
	*) echo "$bin is not in your PATH; add it." ;;
	esac
	if "$program" service status >/dev/null 2>&1; then
		[ -z "$replaced" ] || "$program" service restart
	elif [ -n "$upgrade" ] && "$program" status >/dev/null 2>&1; then
		[ -z "$replaced" ] || "$program" restart || echo 'The daemon that is running keeps the old version until you restart it.'
	elif in_termux; then
		printf 'Next:\n  pkg install termux-services\n  termux-mcp service install\n  termux-mcp connect\n'
	else
		printf 'Next:\n  termux-mcp serve\nOr, to work on a phone from here, run this there:\n  termux-mcp pair\n'
	fi
}

main() {
	bin='' source='' staged='' replaced='' upgrade=''
	while [ $# -gt 0 ]; do
		case $1 in
		-h | --help) usage && exit ;;
		--bin)
			[ -n "${2:-}" ] || fail '--bin needs a folder' 2
			bin=$2
			shift
			;;
		-*) fail "there is no option $1; see --help" 2 ;;
		*)
			[ -z "$source" ] || fail "unexpected argument $1; see --help" 2
			source=$1
			;;
		esac
		shift
	done
	if [ -z "$source" ]; then
		[ -f "$0" ] || fail 'name a release, a checkout or a git URL; see --help' 2
		source=$(dirname -- "$0")
		[ -f "$source/SHA256SUMS" ] || [ ! -f "$source/build.sh" ] || source=$source/..
	fi
	if [ -z "$bin" ]; then
		if in_termux; then bin=$PREFIX/bin; else bin=${HOME:?is not set; use --bin}/.local/bin; fi
	fi
	case $bin in /*) ;; *) bin=$PWD/$bin ;; esac
	program=$bin/termux-mcp
	[ ! -e "$program" ] || upgrade=yes
	work=$(mktemp -d)
	trap 'rm -rf "$work" ${staged:+"$staged"}' EXIT
	trap 'exit 1' HUP INT TERM
	obtain
	place
	finish
}

# Nothing runs until this line, so a download that was cut short does nothing.
main "$@"
