//go:build unix

package cli

import (
	"errors"
	"flag"
	"fmt"
	"text/tabwriter"
	"time"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/state"
)

func tokenCommand() command {
	return command{
		name: "token", usage: "[ACTION]", summary: "print your token, or manage those of clients",
		details: `  rotate       replace your token
  add NAME     print a new token for one client
    --folder DIR  give it only the file tools, below DIR;
                  may be repeated
    --read-only   with --folder: let it change nothing
    --expires 8h  end it after so long: 30m, 8h, 7d, 2w
  list         show each one's scope and last use
  revoke NAME  take a client's token back

A running daemon follows at once, also in requests under way.

Example: termux-mcp token add notes --folder ~/notes`,
		run: (*app).token,
	}
}

const errReadOnlyNeedsFolder = usageError("--read-only needs --folder, since a client that can read everything can read your own token")

// scopeFlags defines the flags that limit a new token.
func scopeFlags(flags *flag.FlagSet, client *state.Client) {
	flags.BoolVar(&client.ReadOnly, "read-only", false, "")
	flags.Func("expires", "", func(text string) (err error) {
		client.Expires, err = owner.ParseExpiry(text)
		return err
	})
	flags.Func("folder", "", func(folder string) error {
		client.Folders = append(client.Folders, folder)
		return nil
	})
}

func (a *app) token(args []string) error {
	var client state.Client
	words, err := parse(args, 2, func(flags *flag.FlagSet) { scopeFlags(flags, &client) })
	if err != nil {
		return err
	}
	words = append(words, "", "")
	action, name := words[0], words[1]
	switch takesName := action == "add" || action == "revoke"; {
	case !takesName && action != "" && action != "rotate" && action != "list":
		return usageError(fmt.Sprintf("unexpected argument %q", action))
	case !takesName && name != "":
		return usageError(fmt.Sprintf("unexpected argument %q", name))
	case takesName && name == "":
		return usageError("token " + action + " needs the client's name")
	case action != "add" && (client.ReadOnly || client.Folders != nil || !client.Expires.IsZero()):
		return usageError("--folder, --read-only and --expires belong to `token add NAME`")
	case client.ReadOnly && client.Folders == nil:
		return errReadOnlyNeedsFolder
	}
	open := func(args []string) (*owner.Owner, error) { return a.open(args) }
	if action == "list" || action == "revoke" {
		open = a.locate // A typo in the settings must not keep a token alive.
	}
	o, err := open(nil)
	if err != nil {
		return err
	}
	switch action {
	case "add":
		client.Name = name
		return a.addToken(o, client)
	case "list":
		return a.listTokens(o)
	case "revoke":
		return a.done(o.RevokeToken(name), "The token is revoked. Commands that it started run on; `termux-mcp status` shows them.")
	case "rotate":
		token, err := o.RotateToken()
		return a.done(err, token)
	}
	if err := o.CheckDaemonsUseOurToken(); err != nil {
		a.warn(fmt.Errorf("%w, and will not take this one", err))
	}
	token, err := o.Token()
	return a.done(err, token)
}

// addToken prints only the token on stdout, so that a script can capture it.
func (a *app) addToken(o *owner.Owner, client state.Client) error {
	client, token, err := a.makeToken(o, client)
	if err != nil {
		return err
	}
	a.remark("This token is shown only once. It gives %s %s.", client.Name, a.describeToken(client, a.zone()))
	return a.done(nil, token)
}

// makeToken returns the client as it was stored, and warns of what its token can do beyond its scope.
func (a *app) makeToken(o *owner.Owner, client state.Client) (stored state.Client, token string, err error) {
	for i, given := range client.Folders {
		if given != "" {
			client.Folders[i] = o.Abs(given)
		}
	}
	client, warnings, err := o.CheckToken(client)
	if err != nil {
		return client, "", err
	}
	for _, warning := range warnings {
		a.warn(errors.New(warning))
	}
	token, err = o.AddToken(client)
	return client, token, err
}

// tokenTableColumns is the narrowest terminal on which the tokens are listed as a table.
const tokenTableColumns = 100

func (a *app) listTokens(o *owner.Owner) error {
	clients, err := o.State.Clients()
	if err != nil || len(clients) == 0 {
		return a.done(err, "There are no named tokens. `termux-mcp token add NAME` makes one.")
	}
	zone := a.zone()
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	narrow := a.columns() > 0 && a.columns() < tokenTableColumns
	if !narrow {
		fmt.Fprintln(table, "NAME\tLAST USED\tSCOPE")
	}
	for _, c := range clients {
		used := "never"
		if !c.LastUsed.IsZero() {
			used = c.LastUsed.In(zone).Format(minuteLayout)
		}
		if name, scope := quote.Terminal(c.Name), a.describeToken(c, zone); narrow {
			fmt.Fprintf(table, "%s, last used: %s\n%s\n", name, used, wrap("  ", scope, a.columns()))
		} else {
			fmt.Fprintf(table, "%s\t%s\t%s\n", name, used, scope)
		}
	}
	return table.Flush()
}

// describeToken says what a token gives, and for how long.
func (a *app) describeToken(c state.Client, zone *time.Location) string {
	end := c.Expires.In(zone).Format(minuteLayout)
	switch {
	case c.Expired():
		return "nothing: it expired on " + end
	case c.Expires.IsZero():
		return owner.Scope(c, a.path)
	}
	return owner.Scope(c, a.path) + ", until " + end
}
