package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	inOwnNetwork = "BENCH_IN_OWN_NETWORK"
	// transferSetup makes the same sources in the two homes, and starts sshd.
	transferSetup = `mount -t tmpfs none /run; mkdir /run/sshd; cd "$1"
for folder in $(seq 20); do mkdir -p small/$folder; head -c 400K /dev/urandom | split -b 4K - small/$folder/; done
mkdir large; head -c 250M /dev/urandom > large/file
cp -al small large "$2"
ssh-keygen -q -t ed25519 -N '' -f key
/usr/sbin/sshd -f /dev/null -h "$1/key" -o ListenAddress=127.0.0.1 -o PidFile="$1/pid" -o StrictModes=no \
	-o AuthorizedKeysFile="$1/key.pub" -o SetEnv="HOME=$2"
until [ -s pid ]; do sleep 0.01; done`
)

// transfers measures push and pull beside rsync over ssh, both through a relay that adds a round trip of 5 ms.
// It starts itself again in a network of its own, for sshd.
func (b *bench) transfers() {
	if os.Getenv(inOwnNetwork) == "" {
		cmd := exec.Command("unshare", "--net", "--mount", "sh", "-ec", `ip link set lo up; exec "$@"`, "sh",
			must(os.Executable()), "-binary", b.binary, "transfers")
		cmd.Env, cmd.Stderr = append(os.Environ(), inOwnNetwork+"=1"), os.Stderr
		fmt.Print(strings.TrimPrefix(string(must(cmd.Output())), "\n## transfers\n\n"))
		return
	}
	phone, laptop := b.daemon(), b.newHome()
	defer phone.stop()
	shell(transferSetup, laptop, phone.home)
	defer shell(`kill "$(cat "$1/pid")"`, laptop)
	run := func(home string, argv ...string) string {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		return string(must(cmd.Output()))
	}
	pairing := strings.Fields(run(phone.home, b.binary, "pair"))
	toDaemon, toSSH := relay(pairing[2], 5*time.Millisecond), relay("127.0.0.1:22", 5*time.Millisecond)
	defer toDaemon.Close()
	defer toSSH.Close()
	run(laptop, b.binary, "pair", toDaemon.Addr().String(), pairing[3])
	rsync := []string{"rsync", "-rt", "-e", fmt.Sprint("ssh -F /dev/null -i key -o BatchMode=yes -o LogLevel=ERROR ",
		"-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p ", toSSH.Addr().(*net.TCPAddr).Port)}

	// Each run starts with nothing left for the disk to write.
	timed := func(argv ...string) time.Duration {
		shell(`sync`)
		began := time.Now()
		run(laptop, argv...)
		return time.Since(began)
	}
	heading("through a 5 ms round trip, best of a few", "termux-mcp", "rsync over ssh", "ratio", "unchanged", "rsync", "ratio")
	for _, source := range [][2]string{{"small", "2,000 files of 4 KiB"}, {"large", "one of 250 MiB"}} {
		for _, command := range []string{"push", "pull"} {
			from, to, rsyncFrom, rsyncTo := filepath.Join(laptop, source[0]), phone.path("copy"), "", "127.0.0.1:"
			if command == "pull" {
				from, to, rsyncFrom, rsyncTo = phone.path(source[0]), filepath.Join(laptop, "copy"), rsyncTo, rsyncFrom
			}
			programs := [][]string{{b.binary, command, from + "/.", to}, append(rsync, rsyncFrom+from+"/", rsyncTo+to)}
			first, again := []time.Duration{time.Hour, time.Hour}, []time.Duration{time.Hour, time.Hour}
			for range map[string]int{"small": 5, "large": 2}[source[0]] {
				for i, argv := range programs {
					first[i], again[i] = min(first[i], timed(argv...)), min(again[i], timed(argv...))
					shell(`diff -r "$1" "$2"; rm -r "$2"`, from, to)
				}
			}
			row("`"+command+"`, "+source[1], ms(first[0]), ms(first[1]), ratio(first[0], first[1]), ms(again[0]), ms(again[1]), ratio(again[0], again[1]))
		}
	}
	fmt.Printf("\nThe peak of memory is %s on the phone.\n", phone.mib("VmHWM"))
}
