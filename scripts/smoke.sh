#!/bin/sh
# Exercises run_command, read_output, write_file, edit_file and read_file on a running daemon.
# It needs only curl, and works in a temporary folder on the daemon's side.
#
#   MCP_AUTH_TOKEN=$(termux-mcp token) scripts/smoke.sh [URL]
set -eu

url=${1:-http://127.0.0.1:${MCP_PORT:-8088}/mcp}
case $url in
-*) echo "usage: MCP_AUTH_TOKEN=TOKEN $0 [URL]" >&2 && exit 2 ;;
*/mcp | */mcp/*) ;;
*) url=${url%/}/mcp ;;
esac
token=${MCP_AUTH_TOKEN:-}
if [ -z "$token" ] && command -v termux-mcp >/dev/null; then
	token=$(termux-mcp token)
fi
dir=

fail() {
	printf 'FAIL: %s\n' "$1" >&2
	exit 1
}

# post TOOL ARGUMENTS. The token goes in on stdin, where ps cannot show it.
post() {
	printf 'Authorization: Bearer %s\n' "$token" | curl -sS -m 60 -H @- -H 'Content-Type: application/json' \
		-d "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"$1\",\"arguments\":$2}}" \
		"$url?replies=text"
}

# check TOOL ARGUMENTS EXPECTED leaves the reply in $reply.
check() {
	reply=$(post "$1" "$2") || fail "$1: no answer from the daemon"
	case $reply in
	*'"isError":true'*) fail "$1 failed: $reply" ;;
	*"$3"*) printf 'ok %s\n' "$1" ;;
	*) fail "$1: expected $3 in: $reply" ;;
	esac
}

clean_up() {
	[ -z "$dir" ] || post run_command "{\"command\":\"rm -f a.txt; rmdir \\\"\$PWD\\\"\",\"cwd\":\"$dir\"}" >/dev/null
}
trap clean_up EXIT

# shellcheck disable=SC2016 # the daemon's shell expands it
check run_command '{"command":"printf \"dir:%s:end\" \"$(mktemp -d)\""}' 'exit_code=0\ndir:/'
dir=${reply#*dir:}
dir=${dir%:end*}

check write_file "{\"path\":\"$dir/a.txt\",\"content\":\"one\\ntwo\\n\"}" 'bytes_written=8'
check edit_file "{\"path\":\"$dir/a.txt\",\"edits\":[{\"old_text\":\"two\",\"new_text\":\"three\"}]}" '-two\n+three\n'
check read_file "{\"path\":\"$dir/a.txt\"}" '1\tone\n2\tthree\n'

check run_command '{"command":"seq 300000; exit 3"}' 'exit_code=3 session_id='
session=${reply#*session_id=}
session=${session%%[!0-9a-z]*}
check read_output "{\"session_id\":\"$session\",\"offset\":-14}" '\n299999\n300000\n'

echo 'PASS: all five tools work'
