//go:build linux

package vm

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/test/testenv"
)

// patience bounds a boot or a script. Emulation on a busy machine is slow.
const patience = 3 * time.Minute

// machine is one virtual phone. Its two disks outlive a power cut.
type machine struct {
	t           *testing.T
	dir, kernel string
	qemu        *exec.Cmd
	input       io.Writer
	console     *bufio.Reader
}

// newMachine boots a phone with empty disks, whose termux-mcp is the release build for the target.
func newMachine(t *testing.T, target string) *machine {
	t.Helper()
	if testing.Short() {
		t.Skip("it boots a kernel")
	}
	for _, program := range []string{"qemu-system-aarch64", "cpio"} {
		testenv.Need(t, program)
	}
	cache, _ := os.UserCacheDir()
	m := &machine{t: t, dir: t.TempDir(), kernel: filepath.Join(cache, "termux-mcp-vm/kernel")}
	if _, err := os.Stat(m.kernel); err != nil {
		testenv.Missing(t, "there is no kernel to boot; run scripts/fetch-vm.sh")
	}
	t.Parallel()
	m.onHost(`
		dir=$1 target=$3 PATH=$PATH:/usr/sbin
		cp -a "$2" "$dir/root"
		install init.sh "$dir/root/init"
		CGO_ENABLED=0 GOOS=android GOARCH=arm64 go build -trimpath -o "$dir/root/bin/asapp" ./asapp
		[ -n "$TERMUX_MCP_DIST" ] || ../../../scripts/build.sh -o "$dir" "$target"
		cp "${TERMUX_MCP_DIST:-$dir}/termux-mcp-$target" "$dir/root/bin/termux-mcp"
		cd "$dir"
		truncate -s 2G home.img sdcard.img
		mkfs.f2fs -q home.img
		mkfs.exfat sdcard.img
		cd root && find . | cpio -o -H newc -R 0:0 >../root.cpio`,
		m.dir, filepath.Join(cache, "termux-mcp-vm/root"), target)
	t.Cleanup(m.cutPower)
	m.boot()
	return m
}

func (m *machine) onHost(script string, args ...string) {
	m.t.Helper()
	if out, err := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...).CombinedOutput(); err != nil {
		m.t.Fatalf("%v\n%s", err, out)
	}
}

func (m *machine) boot() {
	m.t.Helper()
	// The kernel numbers the disks backwards. The host's cache stands for the flash memory, as it outlives qemu.
	// Three options together make emulation several times quicker. With norandmaps a program has the same addresses at each
	// start, so its code is translated once. With nokaslr the kernel does not switch page tables at each system call.
	// With -icount the guest's clock counts instructions, so its timers are as rare as on a real processor, however busy the host is.
	m.qemu = exec.Command("qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a53", "-m", "768", "-icount", "shift=1",
		"-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
		"-kernel", m.kernel, "-initrd", "root.cpio", "-append", "console=ttyAMA0 quiet loglevel=1 panic=-1 cryptomgr.notests mitigations=off norandmaps nokaslr",
		"-drive", "if=none,id=sdcard,format=raw,cache=unsafe,file=sdcard.img", "-device", "virtio-blk-device,drive=sdcard",
		"-drive", "if=none,id=home,format=raw,cache=unsafe,file=home.img", "-device", "virtio-blk-device,drive=home")
	m.qemu.Dir, m.qemu.Env, m.qemu.Stderr = m.dir, []string{}, os.Stderr
	m.qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	input, err := m.qemu.StdinPipe()
	must(m.t, err)
	output, err := m.qemu.StdoutPipe()
	must(m.t, err)
	must(m.t, m.qemu.Start())
	m.input, m.console = input, bufio.NewReader(output)
	if complaints := m.answer("booting"); complaints != "" {
		m.t.Fatal(complaints)
	}
}

// cutPower loses whatever the guest's kernel has not sent to a disk. The machine can boot again.
func (m *machine) cutPower() {
	if m.qemu != nil {
		_ = m.qemu.Process.Kill()
		_ = m.qemu.Wait()
	}
}

// answer reads the console up to the end of a script, which must have succeeded.
func (m *machine) answer(what string) string {
	m.t.Helper()
	qemu := m.qemu.Process
	defer time.AfterFunc(patience, func() { _ = qemu.Kill() }).Stop()
	var output strings.Builder
	for {
		line, err := m.console.ReadString('\n')
		text, code, ended := strings.Cut(line, "@@exit ")
		output.WriteString(text)
		if err != nil || ended && code != "0\n" {
			m.t.Fatalf("%s: exit %s %v\n%s", what, code, err, &output)
		}
		if ended {
			return output.String()
		}
	}
}

// asRoot runs a script under sh -e, and returns all that it printed.
func (m *machine) asRoot(script string) string {
	m.t.Helper()
	_, err := fmt.Fprintln(m.input, base64.StdEncoding.EncodeToString([]byte(script)))
	must(m.t, err)
	return m.answer(script)
}

// sh runs a script as Termux's user, in its home.
func (m *machine) sh(script string) string {
	m.t.Helper()
	return m.asRoot("exec asapp /bin/sh -ec " + quote.Shell(script))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
