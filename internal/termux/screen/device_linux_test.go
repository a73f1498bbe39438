package screen

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/termux/screen/screentest"
	"termux-mcp/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.EnterPrivateNetwork()
	m.Run()
}

// lastPort numbers the adb servers. Nothing else listens in this network.
var lastPort atomic.Int32

// A rig is a Client with an adb of its own. That of newRig is the real one, with its own server.
type rig struct {
	*Client
	t *testing.T
}

func newRig(t *testing.T) *rig {
	t.Helper()
	testenv.NeedPrivateNetwork(t)
	t.Parallel()
	bin := t.TempDir()
	must(t, os.Symlink(testenv.Need(t, "adb"), bin+"/adb"))
	env := []string{"PATH=" + bin, "HOME=" + bin, "TMPDIR=" + bin, fmt.Sprint("ANDROID_ADB_SERVER_PORT=", 6000+lastPort.Add(1))}
	r := rigWith(t, env...)
	t.Cleanup(func() { r.command("kill-server") })
	return r
}

func rigWith(t *testing.T, env ...string) *rig {
	return &rig{New(Options{Spawner: proc.Spawner{Env: env}, Wait: time.Minute, Reserve: policy.NewBudget(time.Minute).Work.Take}), t}
}

func (r *rig) command(args ...string) string {
	out, err := r.adb(context.Background(), "", args...)
	must(r.t, err)
	return string(out.Stdout)
}

// A phone is a mock of adbd. It runs commands in a real shell, where Android's programs are stand-ins.
type phone struct {
	*screentest.Screen
	serial, dir string
	unplug      func()
}

// plug connects a phone. One that does not trust adb keeps asking for another key.
func (r *rig) plug(trusting bool) *phone {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(r.t, err)
	ctx, unplug := context.WithCancel(r.t.Context())
	dir := r.t.TempDir()
	p := &phone{screentest.Install(r.t, dir), listener.Addr().String(), dir, unplug}
	var running sync.WaitGroup
	r.t.Cleanup(running.Wait)
	context.AfterFunc(ctx, func() { listener.Close() })
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(ctx, func() { conn.Close() })
			running.Go(func() { (&link{conn: conn, dir: dir, trusting: trusting}).serve(ctx) })
		}
	})
	r.command("start-server")
	if trusting {
		r.command("connect", p.serial)
	} else {
		running.Go(func() { _, _ = r.adb(ctx, "", "connect", p.serial) }) // it waits for a consent that never comes
		r.await(p.serial + "\tunauthorized")
	}
	return p
}

func (r *rig) await(listed string) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(r.command("devices"), listed); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("no %q in %s", listed, r.command("devices"))
		}
	}
}

// connected is a rig with one phone, at whose screen the Client has looked.
func connected(t *testing.T) (*rig, *phone) {
	r := newRig(t)
	p := r.plug(true)
	r.look(false)
	return r, p
}

// withStandIn is like connected, for tests in which adb itself plays no part. Its stand-in starts much faster.
func withStandIn(t *testing.T) (*rig, *phone) {
	t.Parallel()
	dir := t.TempDir()
	r, p := rigWith(t, "PATH="+dir), &phone{Screen: screentest.Install(t, dir), dir: dir}
	r.look(false)
	return r, p
}

// A link is one connection from an adb server.
type link struct {
	conn     net.Conn
	dir      string
	trusting bool
}

// header starts each message of adb's protocol.
type header struct {
	Command                    [4]byte
	A, B, Length, Sum, Inverse uint32
}

// A stream is one command. Both ends call it by adb's number.
type stream struct {
	stdin bytes.Buffer
	eof   chan struct{}
	okay  chan struct{}
	kill  func()
}

func (l *link) send(command string, a, b uint32, data []byte) {
	h := header{[4]byte([]byte(command)), a, b, uint32(len(data)), 0, ^binary.LittleEndian.Uint32([]byte(command))}
	message, _ := binary.Append(nil, binary.LittleEndian, h)
	_, _ = l.conn.Write(append(message, data...)) // serve notices a broken connection
}

func (l *link) serve(ctx context.Context) {
	var commands sync.WaitGroup
	defer commands.Wait()
	streams := map[uint32]*stream{}
	for {
		var h header
		if binary.Read(l.conn, binary.LittleEndian, &h) != nil {
			return
		}
		data := make([]byte, h.Length)
		if _, err := io.ReadFull(l.conn, data); err != nil {
			return
		}
		switch command, s := string(h.Command[:]), streams[h.A]; {
		case !l.trusting && (command == "CNXN" || command == "AUTH" && h.A == 2):
			l.send("AUTH", 1, 0, make([]byte, 20))
		case command == "CNXN":
			l.send("CNXN", 0x01000001, 1<<20, []byte("device::features=shell_v2,cmd"))
		case command == "OPEN":
			running, kill := context.WithCancel(ctx)
			s = &stream{eof: make(chan struct{}), okay: make(chan struct{}, 1), kill: kill}
			streams[h.A] = s
			l.send("OKAY", h.A, h.A, nil)
			commands.Go(func() { l.execute(running, h.A, s, strings.TrimSuffix(string(data), "\x00")) })
		case s == nil:
		case command == "OKAY":
			s.okay <- struct{}{}
		case command == "CLSE":
			s.kill()
		case command == "WRTE":
			l.send("OKAY", h.A, h.A, nil)
			s.receive(data)
		}
	}
}

// The kinds of packet within a shell's stream.
const (
	stdinPacket = iota
	stdoutPacket
	stderrPacket
	exitPacket
	closeStdinPacket
)

func (s *stream) receive(data []byte) {
	for len(data) >= 5 {
		end := 5 + binary.LittleEndian.Uint32(data[1:])
		switch data[0] {
		case stdinPacket:
			s.stdin.Write(data[5:end])
		case closeStdinPacket:
			close(s.eof)
		}
		data = data[end:]
	}
}

func packet(kind byte, data []byte) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(data))), data...)
}

// execute serves "exec:COMMAND", whose output is raw, and "shell,v2,...:COMMAND", which has packets and an exit code.
func (l *link) execute(ctx context.Context, id uint32, s *stream, service string) {
	defer l.send("CLSE", id, id, nil)
	kind, command, _ := strings.Cut(service, ":")
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = l.dir, []string{"PATH=" + l.dir + ":/usr/bin:/bin"}, &stdout, &stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if kind != "exec" {
		select {
		case <-s.eof:
		case <-ctx.Done():
			return
		}
		cmd.Stdin, cmd.Stderr = &s.stdin, &stderr
	}
	_ = cmd.Run() // the exit code says it
	out := stdout.Bytes()
	if kind != "exec" {
		exit := []byte{byte(cmd.ProcessState.ExitCode())}
		out = bytes.Join([][]byte{packet(stdoutPacket, out), packet(stderrPacket, stderr.Bytes()), packet(exitPacket, exit)}, nil)
	}
	for len(out) > 0 {
		n := min(len(out), 256<<10)
		l.send("WRTE", id, id, out[:n])
		out = out[n:]
		select {
		case <-s.okay:
		case <-ctx.Done():
			return
		}
	}
}
