# shellcheck shell=sh
# The holder is a command's parent. It keeps the command's pipes open, so that they and the exit
# status outlive the daemon. $1 is a file for that status; the other arguments are the command.
#
#   0, 1, 7  the command's stdin, stdout and stderr
#   5, 6     the read ends of its stdout and stderr, for the next daemon to reopen
#   4, 9     the two ends of the status pipe
#   2, 8     the two ends of a pipe that takes this shell's own messages
#   3        a pipe from the daemon that started us

# A line comes once the command has a record on disk. Without one, nobody could ever find it.
read -r MCP_HOLDER <&3 || exit

# Where sh is bash, its POSIX mode would silence the message that is read below.
[ -z "$BASH_VERSION" ] || command set +o posix 2>&-

# Signals to the command's group reach us too. A trap, unlike an ignored signal, is not inherited.
trap MCP_HOLDER=129 HUP
trap MCP_HOLDER=130 INT
trap MCP_HOLDER=143 TERM
trap : QUIT ABRT USR1 USR2 PIPE ALRM
(
	[ -z "$MCP_HOLDER" ] || exit "$MCP_HOLDER" # it was ended before it began
	shift
	exec "$@" 2>&7 3<&- 4>&- 5<&- 6<&- 7>&- 8<&- 9<&-
)
status=$?
trap '' HUP INT TERM QUIT ABRT USR1 USR2 PIPE ALRM
exec <&8 >&4 7>&-

# $? is 137 after both `exit 137` and SIGKILL, but only for a signal has this shell printed a message.
# It has none for INT, which we then caught as well, or for PIPE.
echo >&2
read -r message
how='exit'
if [ -n "$message" ] || [ "$status" = "$MCP_HOLDER" ] || [ "$status" = 141 ]; then
	how=signal
fi
echo "$how $status"

# The daemon kills us once it has stored all of the result, so this returns only if the daemon has gone.
# It may have taken the status with it. The next one opens the pipe and then reads the file, so with
# the opposite order here it cannot miss both.
read -r message <&3
echo "$how $status" >|"$1"
echo "$how $status"

# Keep the output that is still in the pipes, unless the state folder has gone and nobody will come for it.
[ -d "${1%/*}" ] || exit
while read -r message; do :; done
