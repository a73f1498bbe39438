//go:build unix

package cli

import (
	"errors"
	"flag"
	"fmt"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/cli/connect"
	"termux-mcp/internal/daemon"
	"termux-mcp/internal/page"
)

func pageCommand() command {
	return command{
		name: "page", usage: "[--no-open]", summary: "see, stop and undo what agents do, in the browser",
		details: `It serves the page to this device alone, until Ctrl-C or
30 minutes without use. The daemon need not be running.

  --no-open  only print the address`,
		run: (*app).page,
	}
}

func (a *app) page(args []string) error {
	var noOpen bool
	if _, err := parse(args, 0, func(flags *flag.FlagSet) { flags.BoolVar(&noOpen, "no-open", false, "") }); err != nil {
		return err
	}
	// With broken settings the owner can still look and lock. Undo must wait, since it would drop
	// old changes by the default limits instead of the owner's.
	o, noUndo := a.quietly().open(nil)
	if noUndo != nil {
		var err error
		if o, err = a.locate(nil); err != nil {
			return err
		}
	}
	ctx, stop := daemon.UntilStopped()
	defer stop()
	options := page.Options{
		Owner: o, NoUndo: noUndo, Idle: 30 * time.Minute, Start: a.newService().StartCommand(),
		Connect: func(app, address, token string) (string, []string, error) {
			return a.quietly().clientConfig(app, address, token)
		},
	}
	o.Peer, o.Warn = "page", a.warn
	defer o.Close()
	if noUndo == nil {
		o.Files().Sweep()
	}
	for _, client := range connect.Clients() {
		options.Apps = append(options.Apps, client.Name)
	}
	p, err := page.Listen(options)
	if err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, p.URL())
	if !noOpen && !a.openInBrowser(p.URL()) {
		a.remark("Open that address in this device's browser.")
	}
	a.remark("Keep it to yourself. Ctrl-C closes the page.")
	if err = p.Serve(ctx); errors.Is(err, page.ErrIdle) {
		return a.done(nil, "Closed the page after 30 minutes without use.")
	}
	return err
}

// openInBrowser does not wait, since an opener may last as long as the browser.
func (a *app) openInBrowser(url string) bool {
	for _, opener := range []string{"termux-open-url", "xdg-open", "open"} {
		if p, err := a.spawner().Start(proc.Spec{Argv: []string{opener, url}}); err == nil {
			go p.Wait()
			return true
		}
	}
	return false
}
