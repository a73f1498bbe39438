//go:build unix

package page

import (
	"context"
	"net/http"

	"termux-mcp/internal/owner"
)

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
