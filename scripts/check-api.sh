#!/bin/sh
# Fails if an exported Go name of a release has gone or changed. It needs apidiff and the git history.
set -eu
cd "$(dirname "$0")/.."

releases="d8be32f 07d0615"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
apidiff -m -w "$work/now.api" termux-mcp
for release in $releases; do
	mkdir "$work/$release"
	git archive "$release" | tar -x -C "$work/$release"
	(cd "$work/$release" && apidiff -m -w "$work/then.api" termux-mcp)
	apidiff -m -incompatible "$work/then.api" "$work/now.api" >"$work/report" 2>"$work/log" || {
		cat "$work/log" >&2
		exit 1
	}
	# No other module can name a type below internal/, so moving its package there breaks nobody.
	sed -E 's#termux-mcp/internal/([a-z]+/)*##g; /changed from (.+) to \1$/d' "$work/report" >"$work/breaks"
	if [ -s "$work/breaks" ]; then
		echo "These break the Go API of release $release:" >&2
		cat "$work/breaks" >&2
		exit 1
	fi
done
