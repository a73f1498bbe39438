package keeper

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/rawfd"
)

// protocol goes up only if an older keeper would misread a message. One lives on after an upgrade for as long as it
// has commands, and it ignores fields and requests that it does not know.
const protocol = 1

const (
	maxMessage     = 256 << 20
	maxDescriptors = 8
)

type op string

// What a client sends. Those with a Seq get a reply with the same.
const (
	opHello   op = "hello"   // the reply has the Protocol, and the keeper's Pid
	opStart   op = "start"   // Spec, the outputs, and then the command's ends of them; the reply has Pid and Birth
	opAttach  op = "attach"  // follow ID from now on, in SessionDir; the reply is like opAdopt, or has no Spec
	opAdopt   op = "adopt"   // Spec, Pid, Birth, the outputs and any Exit of a command whose keeper has died
	opRelease op = "release" // ID's result is stored
	opResult  op = "result"  // the reply's Text is the result of ID's recording
	opListen  op = "listen"  // a socket that replaces one that was deleted
	opQuery   op = "query"   // the reply has ID's Pid if the keeper has it, and Exited if no process at all is below the keeper
)

// What the keeper sends unasked, or both do.
const (
	opForking   op = "forking"   // the request Seq may have run, whatever happens to the keeper now
	opExited    op = "exited"    // ID's shell has ended, with the Exit if that is known
	opEndAsked  op = "end-asked" // the owner has left a cause for ID
	opRecording op = "recording" // the files of the recording ID, or none once it has ended
)

// message travels as its length and its JSON, with the descriptors attached.
type message struct {
	Op         op         `json:",omitempty"`
	Seq        int        `json:",omitempty"`
	ID         string     `json:",omitempty"`
	Protocol   int        `json:",omitempty"`
	Spec       *Spec      `json:",omitempty"`
	SessionDir Raw        `json:",omitempty"`
	Pid        int        `json:",omitempty"`
	Birth      string     `json:",omitempty"`
	Exited     bool       `json:",omitempty"`
	Exit       *proc.Exit `json:",omitempty"`
	Text       string     `json:",omitempty"`
	Error      string     `json:",omitempty"`
	Errno      int        `json:",omitempty"`

	fds []int
}

// Raw is a string that need not be UTF-8, which JSON would repair.
type Raw string

// MarshalText implements encoding.TextMarshaler.
func (r Raw) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(r)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Raw) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	*r = Raw(data)
	return err
}

// Words are arguments or variables, which may hold any byte but NUL.
type Words []string

// MarshalText implements encoding.TextMarshaler.
func (w Words) MarshalText() ([]byte, error) { return Raw(strings.Join(w, "\x00")).MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Words) UnmarshalText(text []byte) error {
	var joined Raw
	err := joined.UnmarshalText(text)
	if *w = nil; joined != "" {
		*w = strings.Split(string(joined), "\x00")
	}
	return err
}

// conn is one end of the connection between a client and a keeper.
type conn struct {
	*net.UnixConn
	sending sync.Mutex
}

// connPair connects a client to a keeper in the same process.
func connPair() (a, b *conn, err error) {
	syscall.ForkLock.RLock() // macOS cannot make a descriptor close-on-exec at once
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	files := filesOf(fds[:])
	defer closeFiles(files)
	first, err := net.FileConn(files[0])
	if err != nil {
		return nil, nil, err
	}
	second, err := net.FileConn(files[1])
	if err != nil {
		first.Close()
		return nil, nil, err
	}
	return &conn{UnixConn: first.(*net.UnixConn)}, &conn{UnixConn: second.(*net.UnixConn)}, nil
}

// send needs no check: if the other end has gone, the next receive says so.
func (c *conn) send(m message) {
	body, _ := json.Marshal(m) // cannot fail for these types
	frame := append(binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(body)), uint32(len(body))), body...)
	var rights []byte
	if len(m.fds) > 0 {
		rights = unix.UnixRights(m.fds...)
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	n, _, err := c.WriteMsgUnix(frame, rights, nil)
	if err == nil && n < len(frame) {
		_, err = c.Write(frame[n:])
	}
	if err != nil {
		_ = c.CloseWrite()
	}
}

// receive returns the next message. The caller owns its descriptors.
func (c *conn) receive() (m message, err error) {
	head, rights := make([]byte, 4), make([]byte, unix.CmsgSpace(4*maxDescriptors))
	n, size, _, _, err := c.ReadMsgUnix(head, rights)
	if err != nil {
		return m, err
	}
	if parts, _ := unix.ParseSocketControlMessage(rights[:size]); len(parts) > 0 {
		m.fds, _ = unix.ParseUnixRights(&parts[0])
	}
	defer func() {
		if err != nil {
			closeAll(m.fds)
		}
	}()
	if _, err := io.ReadFull(c, head[n:]); err != nil {
		return m, err
	}
	length := binary.BigEndian.Uint32(head)
	if length > maxMessage {
		return m, errors.New("the message is too long")
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(c, body); err != nil {
		return m, err
	}
	err = json.Unmarshal(body, &m)
	return m, err
}

// descriptor is that of a file that we go on reading. File.Fd would make it block.
func descriptor(f *os.File) int {
	fd := -1
	rawfd.Control(f, func(raw int) { fd = raw })
	return fd
}

func descriptors(files []*os.File) (fds []int) {
	for _, f := range files {
		fds = append(fds, descriptor(f))
	}
	return fds
}

func filesOf(fds []int) (files []*os.File) {
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "from the keeper"))
	}
	return files
}

func closeAll(fds []int) {
	for _, fd := range fds {
		syscall.Close(fd)
	}
}

func closeFiles(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
