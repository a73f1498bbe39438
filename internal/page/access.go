//go:build unix

package page

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/internal/owner"
	"termux-mcp/internal/state"
)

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
