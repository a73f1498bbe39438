package recorder

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/test/testenv"
)

var canRecord = sync.OnceValue(func() error {
	if err := Possible(); err != nil {
		return err
	}
	return selfTest()
})

func selfTest() error {
	shell := exec.Command("sh", "-c", ": >/dev/null")
	return SelfTest(shell.Start, func() { _ = shell.Wait() })
}

// Every other test skips without it.
func TestTheSelfTestPassesOnThisMachine(t *testing.T) {
	if err := canRecord(); err != nil && os.Getenv("QEMU_LD_PREFIX") == "" {
		testenv.Missing(t, err.Error())
	}
}

func TestTheNumbersOfTheCallsAreThisProcessors(t *testing.T) {
	abi := map[string]int{"arm64": 0, "arm": 1, "amd64": 2, "386": 3}[runtime.GOARCH]
	want := map[string]uint32{
		"openat": unix.SYS_OPENAT, "openat2": unix.SYS_OPENAT2, "unlinkat": unix.SYS_UNLINKAT, "renameat": unix.SYS_RENAMEAT, "renameat2": unix.SYS_RENAMEAT2,
		"truncate": unix.SYS_TRUNCATE, "ftruncate": unix.SYS_FTRUNCATE, "fallocate": unix.SYS_FALLOCATE, "mkdirat": unix.SYS_MKDIRAT, "mknodat": unix.SYS_MKNODAT,
		"symlinkat": unix.SYS_SYMLINKAT, "linkat": unix.SYS_LINKAT, "seccomp": unix.SYS_SECCOMP, "prctl": unix.SYS_PRCTL,
	}
	for _, f := range signatures {
		if number, ok := want[f.name]; ok && f.numbers[abi] != number {
			t.Errorf("%s is %d, not %d", f.name, number, f.numbers[abi])
		}
	}
}

func TestInsideProotTheGuestsFileGoesAndComesBack(t *testing.T) {
	testenv.Need(t, "proot")
	// Inside, the path of dir shows guest. A path that reached the kernel untranslated would hit the host's decoy.
	r := newRig(t).decoys("mkdir guest; echo guest >guest/one; echo guest >guest/two")
	result := r.comesBack(`proot -b "$PWD/guest:$PWD/dir" sh -c 'rm dir/one; echo new >dir/two' && ls guest && cat guest/two dir/one dir/two`)
	if want := "two\nnew\nthe decoy dir/one\nits second line\nthe decoy dir/two\nits second line\n"; result.output != want {
		t.Errorf("%q", result.output)
	}
}

func init() {
	roles["start"] = func([]string) {
		rec, err := (&Recorder{}).Start([]byte(`{}`), forks(exec.Command("rm", "a").Run))
		fmt.Println(ParseResult(string(rec.Result())).Unrecorded, err)
	}
	roles["selftest"] = func([]string) { fmt.Println(errors.Join(Possible(), selfTest())) }
}

func forks(start func() error) func([]*os.File) error {
	return func([]*os.File) error { return start() }
}

func TestUnderProotNothingIsRecorded(t *testing.T) {
	testenv.Need(t, "proot")
	if result := newRig(t).decoys("").plain("proot $ROLE start"); !strings.Contains(result.output, "under a tracer, such as proot <nil>") {
		t.Error(result.output)
	}
}

func TestBelowAnotherRecorderACommandRunsUnrecordedAndSaysSo(t *testing.T) {
	if result := newRig(t).decoys("").comesBack("$ROLE start"); !strings.Contains(result.output, "below another recorder") {
		t.Error(result.output)
	}
}

func TestTheSelfTestFailsCleanlyUnderQemu(t *testing.T) {
	qemu := map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"}[runtime.GOARCH]
	r := newRig(t)
	if result := r.plain(testenv.Need(t, qemu) + " $ROLE selftest"); !strings.Contains(result.output, "refuses a seccomp listener") || result.code != 0 {
		t.Errorf("%+v", result)
	}
}

func TestStraceStillWorks(t *testing.T) {
	testenv.Need(t, "strace")
	for _, flags := range []string{"", "--seccomp-bpf"} {
		if result := newRig(t).decoys("").comesBack("strace -f " + flags + " -e trace=unlinkat rm a"); !strings.Contains(result.output, `"a", 0)`) {
			t.Error(result.output)
		}
	}
}

// The role removes and renames files while signals rain on it. Go's handlers restart an interrupted call.
func init() {
	roles["rain"] = func([]string) {
		runtime.LockOSThread()
		thread := unix.Gettid()
		go func() {
			for {
				_ = unix.Tgkill(os.Getpid(), thread, unix.SIGURG)
				_ = unix.Nanosleep(new(unix.NsecToTimespec(rand.Int64N(100_000))), nil)
			}
		}()
		for i := range 600 {
			name := fmt.Sprint("many/", i)
			if err := errors.Join(unix.Rename(name, name+"x"), unix.Unlink(name+"x")); err != nil {
				fmt.Println(name, err)
			}
		}
	}
}

func (r *rig) many(count int) *rig {
	must(r, os.Mkdir(r.work+"/many", 0o755))
	for i := range count {
		must(r, os.WriteFile(fmt.Sprint(r.work, "/many/", i), fmt.Append(nil, i), 0o644))
	}
	return r
}

func TestAnInterruptedCallIsMadeOnce(t *testing.T) {
	before := waitKillable
	t.Cleanup(func() { waitKillable = before })
	for _, waitKillable = range []uintptr{0, before} { // as before Linux 5.19, and since
		// The kernel drops an answer that it has accepted if a signal lands in that instant, and nothing tells the repeat from a new
		// call. Here that hits about one call in a thousand; with no care for repeats, a third fail.
		if result := newRig(t).many(600).comesBack("$ROLE rain"); strings.Count(result.output, "many/") > 20 || result.Deleted != 600 || result.Moved != 600 {
			t.Errorf("%+v", result)
		}
	}
}

func holdsACall(memory *os.File) bool {
	var p progress
	_, _ = memory.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(&p)), unsafe.Sizeof(p)), 0)
	return p.calls != progress{}.calls
}

func TestAReceivedCallWaitsThroughASignalWithoutRestart(t *testing.T) {
	testenv.Need(t, "python3")
	r := newRig(t).decoys("")
	p := r.start(`exec python3 -Sc 'import os, signal; signal.signal(signal.SIGUSR1, lambda *_: 0); print("ready", flush=True); input(); os.unlink("a")'`, true)
	r.printed(p, "ready")
	p.mu.Lock() // The call is received, and then has to wait for this.
	fmt.Fprintln(p.input)
	r.until("the call is in hand", func() bool { return holdsACall(p.memory) })
	must(t, unix.Kill(p.pid, unix.SIGUSR1))
	r.until("it has slept on", func() bool {
		stat, _ := os.ReadFile(fmt.Sprint("/proc/", p.pid, "/stat"))
		return strings.Contains(string(stat), ") D ") || strings.Contains(string(stat), ") Z ")
	})
	p.mu.Unlock()
	if result := r.wait(p); result.code != 0 || result.Deleted != 1 {
		t.Errorf("%+v", result)
	}
}

func TestTheRecordingLastsAsLongAsAnyProcess(t *testing.T) {
	r := newRig(t).decoys("")
	p := r.start("exec 3<&0; (read go <&3; rm a) & echo left", true)
	r.until("the shell has ended", func() bool {
		stat, _ := os.ReadFile(fmt.Sprint("/proc/", p.pid, "/stat"))
		return strings.Contains(string(stat), ") Z ")
	})
	select {
	case <-p.Done():
		t.Error("it is done while a child lives")
	default:
	}
	if result := r.wait(p); result.Deleted != 1 || result.output != "left\n" {
		t.Errorf("%+v", result)
	}
}

// The role is a keeper that takes over the recording whose files it inherits, or else starts one and sends its files back.
func init() {
	roles["keeper"] = func(args []string) {
		var rec *Recording
		if len(args) == 0 {
			rec, _ = (&Recorder{}).Resume([]*os.File{os.NewFile(3, ""), os.NewFile(4, "")})
		} else {
			shell := exec.Command("sh", "-c", args[1])
			shell.Stdin, shell.Stdout, shell.Stderr = os.Stdin, os.Stderr, os.Stderr
			rec, _ = (&Recorder{}).Start([]byte(args[0]), forks(shell.Start))
			_ = unix.Sendmsg(3, []byte{0}, unix.UnixRights(rec.fd, int(rec.memory.Fd())), nil, 0)
		}
		fmt.Println("keeping")
		<-rec.Done()
		fmt.Printf("%s\n", rec.Result())
	}
}

func TestKillingTheKeeperDuringRmHangsNoCallAndLosesNoFile(t *testing.T) {
	const files = 1500
	r := newRig(t).decoys("").many(files)
	before, random := r.tree(false), rand.New(rand.NewPCG(23, 0))
	spec, _ := json.Marshal(r.spec)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	ours, theirs := os.NewFile(uintptr(pair[0]), ""), os.NewFile(uintptr(pair[1]), "")
	defer ours.Close()
	defer theirs.Close()
	output, err := os.Create(r.top + "/output")
	must(t, err)
	defer output.Close()
	stdin, input, err := os.Pipe()
	must(t, err)
	defer stdin.Close()
	defer input.Close()
	keeper := func(held []*os.File, args ...string) (*exec.Cmd, io.Reader) {
		cmd := exec.Command(os.Args[0], append([]string{"keeper"}, args...)...)
		cmd.Path, _ = os.Executable()
		cmd.Dir, cmd.Env, cmd.ExtraFiles, cmd.Stdin, cmd.Stderr = r.work, r.env(), held, stdin, output
		pipe, _ := cmd.StdoutPipe()
		must(t, cmd.Start())
		lines := bufio.NewReader(pipe)
		_, _ = lines.ReadString('\n')
		return cmd, lines
	}

	cmd, lines := keeper([]*os.File{theirs}, string(spec), `read go; rm -r many; echo "rm: $?"; read go`)
	conn, err := net.FileConn(ours)
	must(t, err)
	defer conn.Close()
	control := make([]byte, 64)
	_, n, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(make([]byte, 1), control)
	must(t, err)
	messages, _ := unix.ParseSocketControlMessage(control[:n])
	fds, _ := unix.ParseUnixRights(&messages[0])
	held := []*os.File{os.NewFile(uintptr(fds[0]), ""), os.NewFile(uintptr(fds[1]), "")}
	defer held[0].Close()
	defer held[1].Close()

	fmt.Fprintln(input)
	kills, inHand := 0, 0
	for said, _ := os.ReadFile(output.Name()); len(said) == 0 && kills < 100; said, _ = os.ReadFile(output.Name()) {
		_ = unix.Nanosleep(new(unix.NsecToTimespec(random.Int64N(1_500_000))), nil)
		must(t, cmd.Process.Kill())
		_ = cmd.Wait()
		if holdsACall(held[1]) {
			inHand++
		}
		cmd, lines = keeper(held)
		kills++
	}
	input.Close()
	timer := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	defer timer.Stop()
	text, _ := io.ReadAll(lines)
	must(t, cmd.Wait())
	said, _ := os.ReadFile(output.Name())
	if t.Logf("%d kills, %d of them with a call in hand: %s", kills, inHand, text); string(said) != "rm: 0\n" || inHand == 0 || ParseResult(string(text)).Deleted != files {
		t.Fatalf("the command said %q", said)
	}
	for _, c := range r.changes() {
		r.undo(c.ID)
	}
	if diff := difference(r.tree(false), before); diff != "" {
		t.Error(diff)
	}
}

// As on Android, the role sets the top byte of a pointer, which only arm64 allows.
func init() {
	roles["tagged"] = func([]string) {
		runtime.LockOSThread()
		name, cwd := []byte("a\x00"), unix.AT_FDCWD
		_ = unix.Prctl(unix.PR_SET_TAGGED_ADDR_CTRL, unix.PR_TAGGED_ADDR_ENABLE, 0, 0, 0)
		tag := uint64(0xb4) << 56
		_, _, errno := unix.Syscall(unix.SYS_UNLINKAT, uintptr(cwd), uintptr(unsafe.Pointer(&name[0]))|uintptr(tag), 0)
		fmt.Println(errno, len(fmt.Sprint(&name))) // Printing keeps name on the heap, where it does not move.
	}
}

func TestATaggedPointerIsReadWithoutItsTag(t *testing.T) {
	if got := (call{notification: notification{abi: unix.AUDIT_ARCH_AARCH64}}).pointer(0xb400_007f_1234_5678); got != 0x7f_1234_5678 {
		t.Errorf("%#x", got)
	}
	if _, _, result := harmless(t, "", "$ROLE tagged"); runtime.GOARCH == "arm64" && result.Deleted != 1 {
		t.Errorf("%+v", result)
	}
}

func TestProcSelfIsTheCallers(t *testing.T) {
	r := newRig(t).decoys("")
	bystander, err := os.Open(r.work + "/b") // The recorder's own descriptor of this number, and its own folder, lead to other files.
	must(t, err)
	defer bystander.Close()
	t.Chdir(r.work + "/dir")
	script := fmt.Sprintf("ln -s /dev/fd /proc/self /proc/thread-self .; exec %d<a; echo new >fd/%[1]d; rm -f self/cwd/one thread-self/cwd/two; ls dir", bystander.Fd())
	if result := r.comesBack("bash -c '" + script + "'"); result.output != "one\nsub\ntwo\n" || result.Deleted != 0 || result.Replaced != 1 {
		t.Errorf("%+v", result)
	}
}

func init() {
	roles["undumpable"] = func([]string) {
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
		fmt.Println(os.Remove("a"))
	}
	// It records a script without root, which could read any process.
	roles["unprivileged"] = func([]string) {
		if os.Geteuid() == 0 {
			_ = errors.Join(syscall.Setgid(65534), syscall.Setuid(65534), unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0))
		}
		child := exec.Command("/proc/self/exe", "undumpable")
		child.Stdout = os.Stdout
		rec, err := (&Recorder{}).Start([]byte(`{}`), forks(child.Start))
		fmt.Println(errors.Join(err, child.Wait()), ParseResult(string(rec.Result())).Unrecorded)
	}
}

func TestAProcessThatCannotBeReadRunsAndIsNamed(t *testing.T) {
	result := newRig(t).decoys("chmod 777 .").plain("$ROLE unprivileged")
	if want := "<nil>\n<nil> " + whyUnrecorded[unreadable] + "\n"; result.output != want {
		t.Error(result.output)
	}
}

func TestAProgramOfAnotherWordSizeIsRecordedToo(t *testing.T) {
	if testing.Short() || runtime.GOARCH != "amd64" {
		t.Skip("it builds a program for 32-bit x86")
	}
	testenv.Need(t, "as")
	// unlink("a"), then exit(0)
	const source = `.globl _start; _start: mov $10, %eax; mov $name, %ebx; int $128; mov $1, %eax; mov $0, %ebx; int $128; name: .asciz "a"`
	r := newRig(t).decoys("")
	if built := r.plain(`cd "$TMPDIR"; echo '` + source + `' | as --32 -o x.o && ld -m elf_i386 -o x x.o && ./x`); built.code != 0 {
		t.Skip("this machine runs no 32-bit programs: ", built.output)
	}
	r.comesBack(`"$TMPDIR/x"`)
}
