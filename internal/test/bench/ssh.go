package main

import (
	"fmt"
	"log"
	"strings"
)

// sshSetup starts sshd on the loopback of a new namespace, and one master connection to it. The shell
// then stays there, and runs a client for each piece of work, as an agent's own shell tool would.
const sshSetup = `set -e
ip link set lo up; mount -t tmpfs none /run; mkdir /run/sshd
/usr/sbin/sshd -f /dev/null -h "$HOME/key" -o ListenAddress=127.0.0.1 -o PidFile="$HOME/pid$$" -o StrictModes=no \
	-o AuthorizedKeysFile="$HOME/key.pub" -o SetEnv="HOME=$HOME"
trap 'kill $(cat pid$$); remote -O exit 2>/dev/null' EXIT; trap : TERM # the end of its input ends it
remote() {
	ssh -n -F /dev/null -S "$HOME/socket$$" -i "$HOME/key" -o BatchMode=yes -o LogLevel=ERROR \
		-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null 127.0.0.1 "$@"
}
until remote -M -N -f 2>/dev/null; do :; done`

func openSSH() peer {
	return peer{
		name: "OpenSSH",
		open: func(home string) *server {
			shell(`[ -e "$1" ] || ssh-keygen -q -t ed25519 -N '' -f "$1"`, home+"/key")
			s := launch(home, nil, "unshare", "--net", "--mount", "sh")
			s.inShell(sshSetup + "\nremote true")
			return s
		},
		// What runs on the phone: the listener and the processes of the connection.
		pids: func(s *server) []string {
			return strings.Fields(shell(`cat "$1"; pgrep -P "$(cat "$1")"`, s.path(fmt.Sprint("pid", s.cmd.Process.Pid))))
		},
		run: func(s *server, command string) string {
			return s.inShell(fmt.Sprintf(`remote '%s' > /dev/null`, command))
		},
		edit: func(s *server, path, old, replacement string) string {
			return s.inShell(fmt.Sprintf(`remote 'sed -i "s/%s/%s/" %s'`, old, replacement, path))
		},
		tail: func(s *server, path string) string {
			return s.inShell("remote 'head -n 3000000 " + path + " | tail -n 1'")
		},
	}
}

// inShell has a server that is a shell run a script, and returns what it printed.
func (s *server) inShell(script string) string {
	must(fmt.Fprintf(s.in, "%s\nprintf '\\0'\n", script))
	out, err := s.out.ReadString(0)
	if err != nil {
		log.Panicf("%s: %v", script, err)
	}
	return out
}
