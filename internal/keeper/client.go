package keeper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
)

const (
	// tries is how often a client goes on to the next keeper. One may end, as it is idle, just as we call.
	tries = 4
	// embeddedIdle ends a keeper inside the daemon soon, so that the next command tries for a real one again.
	embeddedIdle = time.Second
)

// Client is a daemon's side of the keeper. It starts one when it needs one.
type Client struct {
	folder    Folder
	spawner   proc.Spawner
	opts      Options
	suffix    string // of each command's mark
	warn      func(error)
	warned    sync.Once
	ownClient bool // it is the keeper's own

	connecting sync.Mutex // is taken before mu

	mu         sync.Mutex
	link       *link
	runs       map[string]*run
	recordings map[string][]int // copies for the next keeper
	closed     bool
}

// NewClient connects to nothing yet. The spawner starts the keeper.
func NewClient(folder Folder, spawner proc.Spawner, opts Options, warn func(error)) *Client {
	return &Client{
		folder: folder, spawner: spawner, opts: opts, suffix: folder.markSuffix(), warn: warn,
		runs: map[string]*run{}, recordings: map[string][]int{},
	}
}

func (c *Client) current() *link {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil || IsClosed(c.link.gone) {
		return nil
	}
	return c.link
}

// Join connects to the keeper if there is one, so that we can replace it.
func (c *Client) Join() {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if c.current() != nil {
		return
	}
	if conn, err := c.folder.dial(); err == nil {
		_, _ = c.greet(conn, false) // one that is just ending has no commands
	}
}

// connect returns a link to a keeper, which it starts if it must, and which then has all of our commands.
func (c *Client) connect() (*link, error) {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if l := c.current(); l != nil {
		c.handOver(l)
		return l, nil
	}
	l, err := c.launch()
	if l == nil {
		if err != nil {
			c.warned.Do(func() { c.warn(fmt.Errorf("no keeper could start, so commands will end with this process: %w", err)) })
		}
		ours, theirs, err := connPair()
		if err != nil {
			return nil, err
		}
		go newKeeper(c.opts, c.folder, true).serve(theirs, false)
		if l, err = c.greet(ours, true); err != nil {
			return nil, err
		}
	}
	c.handOver(l)
	return l, nil
}

// launch returns neither a link nor an error on a system that has no keeper process.
func (c *Client) launch() (l *link, err error) {
	if !canKeep {
		return nil, nil
	}
	program := c.opts.Program
	if program == nil {
		self, _ := os.Readlink("/proc/self/exe") // If that fails, so does the start.
		folder, _ := filepath.Abs(string(c.folder))
		program = []string{self, serveFlag, folder}
	}
	for range tries {
		var conn *conn
		if conn, err = c.folder.dialOrLaunch(c.spawner, program); err != nil {
			break
		}
		if l, err = c.greet(conn, false); !errors.Is(err, errGone) {
			break
		}
	}
	return l, err
}

func (c *Client) greet(conn *conn, embedded bool) (*link, error) {
	l := &link{conn: conn, folder: c.folder, embedded: embedded, gone: make(chan struct{}), calls: map[int]chan message{}}
	go c.listen(l)
	reply, err := l.call(message{Op: opHello}, nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil:
	case reply.Protocol != protocol:
		err = errors.New("the one that runs is of another version; it ends with its last command")
	case c.closed:
		err = errors.New("termux-mcp is shutting down")
	default:
		c.link, l.pid = l, reply.Pid
		for id, fds := range c.recordings { // Their processes wait until a keeper has them.
			l.send(message{Op: opRecording, ID: id, fds: fds})
		}
		return l, nil
	}
	conn.Close()
	return nil, err
}

// handOver gives a keeper the commands that it does not have.
func (c *Client) handOver(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.runs {
		if r.shell != nil && r.link != l {
			r.link = l
			m := message{Op: opAdopt, Spec: &r.spec, Pid: r.shell.Pid, Birth: r.birth, fds: descriptors(r.outputs)}
			if IsClosed(r.exited) {
				m.Exited, m.Exit = true, r.exit
			}
			l.send(m)
		}
	}
}

// listen handles all that a keeper sends, and replaces the keeper if it dies with something to keep.
func (c *Client) listen(l *link) {
	for {
		m, err := l.receive()
		if err != nil {
			break
		}
		c.handle(l, m)
		if m.Seq != 0 {
			l.deliver(m)
		}
	}
	l.Close()
	close(l.gone)
	c.mu.Lock()
	c.pruneRecordings()
	ours, needed, pid := c.link == l, !c.closed && len(c.runs)+len(c.recordings) > 0, l.pid
	c.mu.Unlock()
	if ours && needed {
		_, _ = c.connect() // it fails only for want of descriptors, and the next command tries again
	}
	if ours && !l.embedded {
		// It is still our child if the daemon has restarted by executing itself.
		time.AfterFunc(time.Second, func() { _, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) })
	}
}

// handle updates the runs in the keeper's order, which the calls that wait would not keep.
func (c *Client) handle(l *link, m message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch r := c.runs[m.ID]; {
	case m.Op == opRecording:
		c.pruneRecordings()
		if c.recordings[m.ID] == nil && len(m.fds) > 0 {
			c.recordings[m.ID] = m.fds
			return
		}
	case r == nil:
	case m.Op == opAttach && len(m.fds) == m.Spec.outputCount():
		r.spec, r.outputs = *m.Spec, filesOf(m.fds)
		r.begin(l, m.Pid, m.Birth)
		if m.Exited {
			r.ended(m.Exit)
		}
		return
	case m.Op == opStart:
		r.begin(l, m.Pid, m.Birth)
	case m.Op == opExited && r.shell != nil && r.shell.Pid == m.Pid:
		r.ended(m.Exit)
	case m.Op == opEndAsked:
		wake(r.endAsked)
	}
	closeAll(m.fds)
}

// pruneRecordings closes the copies of those whose last process has gone. It needs mu.
func (c *Client) pruneRecordings() {
	for id, fds := range c.recordings {
		if c.closed || hungUp(fds[0]) {
			closeAll(fds)
			delete(c.recordings, id)
		}
	}
}

// Repair gives the keeper a new socket, after someone has deleted the state folder.
func (c *Client) Repair() {
	l := c.current()
	if l == nil || l.embedded {
		return
	}
	defer c.folder.lock("keeper.lock")()
	if _, err := os.Lstat(c.folder.join(socketFile)); err == nil {
		return
	}
	if socket, err := c.folder.listen(); err == nil {
		l.send(message{Op: opListen, fds: []int{descriptor(socket)}})
		socket.Close()
	}
}

// Close leaves the commands that have not finished to the keeper.
func (c *Client) Close() {
	c.connecting.Lock() // a new keeper may be getting them just now
	defer c.connecting.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.pruneRecordings()
	if c.link != nil {
		c.link.Close()
	}
}
