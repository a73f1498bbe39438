//go:build unix

package page

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"termux-mcp/internal/owner"
	"termux-mcp/internal/state"
	"termux-mcp/session"
)

const maxOutputBytes = 64 << 10 // of each stream

type (
	none struct{}
	byID struct{ ID string }
)

// routes are what the script can ask. routes.d.ts repeats their types.
func (p *Page) routes() map[string]http.HandlerFunc {
	o := p.Owner
	return map[string]http.HandlerFunc{
		"now":    route(p.now),
		"output": route(p.output),
		"kill":   route(func(_ context.Context, r byID) ([]owner.Command, error) { return p.kill(r.ID) }),
		"lock":   route(func(context.Context, none) (owner.Locked, error) { return o.Lock() }),
		"unlock": route(func(context.Context, none) (bool, error) { return o.Unlock() }),

		"activity":    route(p.activity),
		"change":      route(p.change),
		"thumbnail":   p.thumbnail,
		"undo":        route(p.undo),
		"trash":       route(func(ctx context.Context, _ none) (owner.Trash, error) { return o.Trash(ctx), nil }),
		"empty-trash": route(func(ctx context.Context, _ none) (owner.Trash, error) { return o.EmptyTrash(ctx) }),

		"access":    route(p.access),
		"add-token": route(p.addToken),
		"revoke":    route(func(_ context.Context, r struct{ Name string }) (none, error) { return none{}, o.RevokeToken(r.Name) }),
		"connect":   route(p.connect),
	}
}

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

type token struct {
	Name     string    `json:"name"`
	Scope    string    `json:"scope"`
	LastUsed time.Time `json:"last_used,omitzero"`
	Expires  time.Time `json:"expires,omitzero"`
	Expired  bool      `json:"expired"`
}

func (p *Page) tokenOf(c state.Client) token {
	return token{c.Name, owner.Scope(c, p.short), c.LastUsed, c.Expires, c.Expired()}
}

func (p *Page) short(path string) string { return owner.ShortPath(p.Owner.Machine.Home, path) }

type access struct {
	Tokens []token  `json:"tokens"`
	Apps   []string `json:"apps"`
}

func (p *Page) access(context.Context, none) (access, error) {
	result := access{Apps: p.Apps}
	clients, err := p.Owner.State.Clients()
	for _, c := range clients {
		result.Tokens = append(result.Tokens, p.tokenOf(c))
	}
	return result, err
}

type tokenRequest struct {
	Name       string
	Everything bool // said outright, so that an empty list of folders never gives the shell
	Folders    []string
	ReadOnly   bool `json:"read_only"`
	Hours      uint16
	DryRun     bool `json:"dry_run"`
}

type newToken struct {
	Token    token    `json:"token"`
	Warnings []string `json:"warnings"`
	Secret   string   `json:"secret"`
}

func (p *Page) addToken(_ context.Context, r tokenRequest) (result newToken, err error) {
	client := state.Client{Name: r.Name}
	if r.Hours > 0 {
		client.Expires = time.Now().Add(time.Duration(r.Hours) * time.Hour)
	}
	if !r.Everything {
		if len(r.Folders) == 0 {
			return result, errors.New("name at least one folder, such as ~/notes")
		}
		client.ReadOnly = r.ReadOnly
		for _, folder := range r.Folders {
			if !filepath.IsAbs(folder) {
				folder = filepath.Join(p.Owner.Machine.Home, strings.TrimPrefix(folder+"/", "~/"))
			}
			client.Folders = append(client.Folders, folder)
		}
	}
	client, result.Warnings, err = p.Owner.CheckToken(client)
	result.Token = p.tokenOf(client)
	if err == nil && !r.DryRun {
		result.Secret, err = p.Owner.AddToken(client)
	}
	return result, err
}

type setup struct {
	Text   string   `json:"text"`
	Advice []string `json:"advice"`
}

func (p *Page) connect(_ context.Context, r struct{ App, Address, Token string }) (s setup, err error) {
	s.Text, s.Advice, err = p.Connect(r.App, r.Address, r.Token)
	return s, err
}
