package keeper

import (
	"errors"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
)

// idleLimit is how long a keeper with nothing to keep waits for a daemon's next command.
const idleLimit = time.Minute

const quietBeforeShrink = time.Second

// keeper is the parent of commands: in a process of its own, or where there can be none, inside a daemon.
type keeper struct {
	opts     Options
	folder   Folder
	embedded bool          // it runs inside a daemon
	forked   chan struct{} // wakes the reaper
	done     chan struct{} // closed when it has nothing left to do, and starts nothing more

	handover  sync.Mutex      // one command at a time changes its follower; it is taken before mu
	ownClient *Client         // follows the commands that no daemon does; guarded by handover
	ownJobs   map[string]*Job // what ownClient follows; guarded by handover

	mu         sync.Mutex
	commands   map[string]*command
	recordings map[string]*recording
	daemons    map[*conn]bool // the clients that have said hello, but for the ownClient
	sockets    []*os.File     // on which it listens
	children   bool
	timer      *time.Timer // ends an idle keeper
	shrink     *time.Timer // gives memory back once no command has started for a moment
}

// command is what the keeper has of one until its result is stored.
type command struct {
	spec      Spec
	pid       int
	birth     string
	outputs   []int // not files, which Go would poll, waking us at each piece of output
	slave     *os.File
	exited    bool
	exit      *proc.Exit
	recording Recording
	follower  *conn
}

func newKeeper(opts Options, folder Folder, embedded bool) *keeper {
	k := &keeper{
		opts: opts, folder: folder, embedded: embedded, forked: make(chan struct{}, 1), done: make(chan struct{}),
		commands: map[string]*command{}, recordings: map[string]*recording{}, daemons: map[*conn]bool{}, ownJobs: map[string]*Job{},
	}
	k.timer = time.AfterFunc(idleLimit, func() { k.locked(k.endIfIdle) })
	return k
}

// Serve is the keeper process, whose stdin is its socket. It returns when there is nothing left to keep.
func Serve(folder Folder, opts Options) error {
	k := newKeeper(opts, folder, false)
	listener, err := k.listenOn(os.Stdin)
	if err != nil {
		return errors.New("the keeper is started by the daemon, not by hand")
	}
	// A phone has little memory. Go would take a heap of 4 MiB, and caches for each of eight cores.
	debug.SetGCPercent(20)
	runtime.GOMAXPROCS(min(2, runtime.NumCPU()))
	proc.ResetChildSignals()
	adoptOrphans()
	k.shrink = time.AfterFunc(quietBeforeShrink, debug.FreeOSMemory)
	go k.reap()
	go k.endOnRequest()
	go k.accept(listener)
	<-k.done
	return nil
}

// endOnRequest obeys TERM only with nothing to keep. `pkill termux-mcp` hits the daemon too, and with both gone a
// recorded process that has detached could never write a file again.
func (k *keeper) endOnRequest() {
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT)
	for range requests {
		k.locked(k.endIfIdle)
	}
}

// serveFlag asks a program that has no subcommand for it to be a keeper.
const serveFlag = "--termux-mcp-keeper"

// ServeIfAsked turns this process into a keeper if a client without a Program has started it as one. So any program that
// imports package session has commands that outlive it.
func ServeIfAsked() {
	if len(os.Args) == 3 && os.Args[1] == serveFlag && Serve(Folder(os.Args[2]), Options{}) == nil {
		os.Exit(0)
	}
}

func (k *keeper) listenOn(socket *os.File) (net.Listener, error) {
	k.locked(func() { k.sockets = append(k.sockets, socket) })
	return net.FileListener(socket)
}

func (k *keeper) accept(listener net.Listener) {
	for {
		c, err := listener.Accept()
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors or memory, for now
			continue
		}
		if peer, ok := c.(*net.UnixConn); ok && sameUser(peer) {
			go k.serve(&conn{UnixConn: peer}, false)
		} else {
			c.Close()
		}
	}
}

func (k *keeper) locked(do func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	do()
}

func (k *keeper) busy() bool { return len(k.commands)+len(k.recordings) > 0 || k.children }

// checkIdle ends an idle keeper: at once if it has no daemon, and otherwise after a while. It needs mu.
func (k *keeper) checkIdle() {
	switch {
	case k.busy():
	case len(k.daemons) == 0:
		k.endIfIdle()
	case k.embedded:
		k.timer.Reset(embeddedIdle)
	default:
		k.timer.Reset(idleLimit)
	}
}

func (k *keeper) endIfIdle() {
	if k.busy() || IsClosed(k.done) {
		return
	}
	close(k.done)
	k.timer.Stop()
	// Until the process has gone, whoever connects must be refused, so that it starts the next keeper.
	for _, socket := range k.sockets {
		_ = syscall.Shutdown(int(socket.Fd()), syscall.SHUT_RDWR)
	}
	for daemon := range k.daemons {
		daemon.Close()
	}
}

// serve answers one client until it goes.
func (k *keeper) serve(c *conn, ownClient bool) {
	defer k.disconnected(c)
	for {
		m, err := c.receive()
		if err != nil {
			return
		}
		switch m.Op {
		case opHello:
			k.hello(c, m, ownClient)
		case opStart:
			k.start(c, m)
		case opAttach:
			k.attach(c, m, ownClient)
		case opAdopt:
			k.adopt(c, m)
		case opRecording:
			k.resumeRecording(c, m)
		case opResult:
			go k.result(c, m) // it may wait for the disk
		case opListen:
			k.listenAlso(m)
		default:
			closeAll(m.fds)
			k.locked(func() { k.answer(c, m) })
		}
	}
}

func (k *keeper) hello(c *conn, m message, ownClient bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if IsClosed(k.done) {
		c.Close()
		return
	}
	if !ownClient {
		k.daemons[c] = true
		k.shareRecordings()
	}
	c.send(message{Seq: m.Seq, Protocol: protocol, Pid: os.Getpid()})
}

// answer serves the requests that take no time. It needs mu.
func (k *keeper) answer(c *conn, m message) {
	reply := message{Seq: m.Seq, Exited: !k.children}
	switch cmd := k.commands[m.ID]; {
	case cmd == nil:
	case m.Op == opRelease:
		k.drop(m.ID)
		k.checkIdle()
	case m.Op == opEndAsked:
		cmd.follower.send(message{Op: opEndAsked, ID: m.ID})
	case m.Op == opQuery:
		reply.Pid = cmd.pid
	}
	if m.Seq != 0 {
		c.send(reply)
	}
}

func (k *keeper) drop(id string) {
	if cmd := k.commands[id]; cmd != nil {
		closeAll(cmd.outputs)
		cmd.slave.Close()
		delete(k.commands, id)
	}
}

func (k *keeper) listenAlso(m message) {
	for _, socket := range filesOf(m.fds) {
		if listener, err := k.listenOn(socket); err == nil {
			go k.accept(listener)
		}
	}
}
