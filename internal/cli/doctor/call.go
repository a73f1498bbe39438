package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"termux-mcp/internal/config"
	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/laptop/rpc"
)

// probe is a command that prints its shell and LD_PRELOAD. It starts a second program,
// since a shell's builtins work even where PATH is wrong or termux-exec crashes.
// Its output starts with a computed number, so an error that quotes the command cannot pass for it.
// The quoting suits fish and csh too.
const probe = `sh -c 'echo "doctor$((6*7)):$1:$LD_PRELOAD"' sh "$0"`

var errRefused = errors.New("it refuses the token that `termux-mcp token` prints here, so the two have different settings for " +
	config.TokenVar)

// probeResult is what the probe printed. It is zero if the probe did not run.
type probeResult struct {
	ran            bool
	shell, preload string
}

func readProbe(stdout string) probeResult {
	found := regexp.MustCompile(`doctor42:(.*?):(.*)`).FindStringSubmatch(stdout)
	if found == nil {
		return probeResult{}
	}
	return probeResult{true, found[1], found[2]}
}

// call does as a client would: it lists the tools and, if asked to and there is a shell, runs a command.
// A link uses no proxy and follows no redirect, so the token stays on this device.
func call(ctx context.Context, url, token string, run bool) (probeResult, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	daemon, err := link.ToURL(url, "", token)
	if err != nil {
		return probeResult{}, err
	}
	conn, err := daemon.Dial(ctx)
	if err != nil {
		return probeResult{}, errors.New("no answer at " + daemon.Addresses[0])
	}
	defer conn.Close()
	type tool struct{ Name string }
	list, err := rpc.Call[struct{ Tools []tool }](ctx, conn, "tools/list", struct{}{})
	if refusal, _ := errors.AsType[link.Refusal](err); refusal.Status == http.StatusUnauthorized {
		return probeResult{}, errRefused
	}
	if err != nil || !run || !slices.Contains(list.Tools, tool{"run_command"}) {
		return probeResult{}, err
	}
	type command struct {
		Command string `json:"command"`
		Wait    int    `json:"wait"`
	}
	output, err := rpc.Tool[struct{ Stdout, Stderr string }](ctx, conn, "run_command", command{probe, 5})
	seen := readProbe(output.Stdout)
	if err == nil && !seen.ran {
		err = fmt.Errorf("its commands cannot start a program: %.400s", output.Stdout+output.Stderr)
	}
	return seen, err
}
