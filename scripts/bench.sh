#!/bin/sh
# Measures a release build beside the bare operations, two Node servers and OpenSSH, on Linux.
# It needs ripgrep, curl, Node, unshare, 8 GB in TMPDIR, and for the peers root, iproute2 and OpenSSH.
#
#   scripts/bench.sh [PART...]     docs/performance.md names the parts; the default is all but soak
set -eu
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
peers=$PWD/internal/test/bench/peers

case " ${*:-peers} " in
*" peers "*)
	# One peer's install script reports home, so none is run.
	(cd "$peers" && npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error >&2)
	;;
esac
scripts/build.sh -o "$work" native
go build -o "$work/bench" ./internal/test/bench
printf '%s, %s cores,%s\n' "$(go version)" "$(nproc)" "$(sed -n '/^model name/{s/.*://p;q;}' /proc/cpuinfo)"
"$work/bench" -binary "$work/termux-mcp" -peers "$peers/node_modules" "$@"
