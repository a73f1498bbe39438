//go:build unix

package page

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"termux-mcp/internal/owner"
	"termux-mcp/session"
)

const maxOutputBytes = 64 << 10 // of each stream

type now struct {
	Daemons  []owner.Daemon  `json:"daemons"`
	Locked   bool            `json:"locked"`
	Commands []owner.Command `json:"commands"`
	Detached []owner.Process `json:"detached"`
	Warnings []string        `json:"warnings"`
	Start    string          `json:"start"`
	Revision string          `json:"revision"` // changes when Activity may have
}

// now is asked every second, so it leaves out the trash, which is slow to measure.
func (p *Page) now(context.Context, none) (now, error) {
	o := p.Owner
	n := now{Daemons: o.Daemons(), Locked: o.State.Locked(), Commands: o.Commands(), Detached: o.Detached(), Start: p.Start}
	for _, daemon := range n.Daemons {
		if daemon.NoAuth {
			n.Warnings = append(n.Warnings, "The token is off (MCP_NO_AUTH), so anyone who reaches the port gets in.")
		}
		if daemon.Unrecorded != "" {
			n.Warnings = append(n.Warnings, "What commands change cannot be undone: "+daemon.Unrecorded+".")
		}
		if len(daemon.RestartFor) > 0 {
			n.Warnings = append(n.Warnings, "Run “termux-mcp restart” to apply "+strings.Join(daemon.RestartFor, ", ")+".")
		}
	}
	// A running command changes files, and the trash expires, without a line in the log.
	n.Revision = fmt.Sprint(time.Now().Unix() / 15)
	if log, err := os.Stat(o.State.AuditLog()); err == nil {
		n.Revision += fmt.Sprint("-", log.Size())
	}
	return n, nil
}

func (p *Page) kill(id string) ([]owner.Command, error) {
	ended, err := p.Owner.Kill(id)
	if err != nil {
		err = fmt.Errorf("%w\nIt may have ended by itself meanwhile. Now shows what still runs", err)
	}
	return ended, err
}

type outputRequest struct {
	ID    string
	Bytes int
}

type output struct {
	Stdout  string `json:"stdout"`
	Stderr  string `json:"stderr"`
	Cut     bool   `json:"cut"`
	Running bool   `json:"running"`
}

// overwritten is what a progress bar has drawn over.
var overwritten = regexp.MustCompile(`(?m)^.*\r(.)`)

// output gives the end of both streams, without colours.
func (p *Page) output(_ context.Context, r outputRequest) (result output, err error) {
	length := min(max(r.Bytes, 1), maxOutputBytes)
	for stream, text := range map[session.Stream]*string{session.Stdout: &result.Stdout, session.Stderr: &result.Stderr} {
		out, err := p.Owner.Output(r.ID, stream, -int64(length), length)
		if err != nil {
			return result, errors.New("its output is no longer kept")
		}
		plain := strings.ReplaceAll(ansi.Strip(string(out.Data)), "\r\n", "\n")
		*text = overwritten.ReplaceAllString(strings.TrimRight(plain, "\r\n"), "$1")
		result.Cut, result.Running = result.Cut || out.Offset > 0, out.Running
	}
	return result, nil
}
