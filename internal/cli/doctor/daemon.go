package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"termux-mcp/internal/config"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
)

const maxReply = 1 << 20

var errRefused = errors.New("it refuses the token that `termux-mcp token` prints here, so the two have different settings for " + config.TokenVar)

func (d Doctor) daemons(ctx context.Context, token string) {
	daemons := state.Dir(d.Config.StateDir).Daemons()
	if len(daemons) == 0 {
		d.freePort()
		d.Report(Finding{Fail, "daemon", "not running", d.Service.StartCommand()})
	}
	for _, daemon := range daemons {
		if daemon.Port == 0 {
			d.Report(Finding{Warn, "daemon", "it runs, but has not recorded its port; the disk may be full", "free some space, then restart the daemon"})
			continue
		}
		d.heldPort(daemon)
		d.daemon(ctx, daemon, token)
	}
}

// restart says how to restart this very daemon.
func (d Doctor) restart(daemon state.Daemon) string {
	if status, _ := d.Service.Status(); status.Pid == daemon.Pid {
		return "termux-mcp service restart"
	}
	return fmt.Sprintf("kill %d; sleep 5; termux-mcp serve", daemon.Pid)
}

func (d Doctor) freePort() {
	cfg := d.Config
	address := net.JoinHostPort(string(cfg.Host), strconv.Itoa(int(cfg.Port)))
	listener, err := d.Listen(string(cfg.Host), int(cfg.Port))
	other := "8089"
	if cfg.Port == 8089 {
		other = "8090"
	}
	switch {
	case err == nil:
		listener.Close()
		d.Report(Finding{OK, "port", address + " is free", ""})
	case errors.Is(err, syscall.EADDRINUSE):
		d.Report(Finding{Fail, "port", address + " is in use by another program, or by a daemon with another state folder", d.put("MCP_PORT", other)})
	case errors.Is(err, syscall.EACCES):
		d.fail("port", err, d.put("MCP_PORT", other))
	default:
		d.fail("port", err, d.put("MCP_HOST", "0.0.0.0"))
	}
}

func (d Doctor) heldPort(daemon state.Daemon) {
	var hosts []string
	for _, address := range termux.Reachable(daemon.Host) {
		hosts = append(hosts, address.Host+" ("+address.Kind+")")
	}
	text := fmt.Sprintf("%d, on %s", daemon.Port, strings.Join(hosts, ", "))
	if want := int(d.Config.Port); want != 0 && want != daemon.Port && d.Config.Entry("MCP_PORT").Source != config.FromDefault {
		d.Report(Finding{Warn, "port", fmt.Sprintf("%s, but MCP_PORT is %d", text, want), d.restart(daemon)})
	} else {
		d.Report(Finding{OK, "port", text, ""})
	}
}

func (d Doctor) daemon(ctx context.Context, daemon state.Daemon, token string) {
	who := fmt.Sprintf("process %d", daemon.Pid)
	if daemon.Version != d.Version {
		d.Report(Finding{Warn, "daemon", who + " is version " + daemon.Version + ", and this is " + d.Version, d.restart(daemon)})
	}
	if daemon.NoAuth && !bool(d.Config.NoAuth) {
		d.Report(Finding{Warn, "daemon", who + " asks for no token, so anyone who reaches the port can run commands", d.restart(daemon)})
	}
	here := termux.Reachable(daemon.Host)[0]
	if here.Kind != termux.Local {
		d.Report(Finding{Note, "daemon", who + " does not listen on loopback, so it was not called", "termux-mcp connect curl"})
		return
	}
	did, err := call(ctx, here.URL("http", daemon.Port), token)
	switch {
	case err == nil:
		d.Report(Finding{OK, "daemon", who + " " + did, ""})
	case errors.Is(err, errRefused) && d.Config.Entry(config.TokenVar).Source == "environment":
		d.Report(Finding{Fail, "daemon", who + ": " + err.Error(), d.drop(config.TokenVar)})
	default:
		d.Report(Finding{Fail, "daemon", who + ": " + err.Error(), d.restart(daemon)})
	}
}

// call does as a client would, and says what worked.
func call(ctx context.Context, url, token string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	list, err := post(ctx, url, token, `"tools/list"`, `"tools":[`)
	if err != nil || !strings.Contains(list, `"name":"run_command"`) {
		return "listed its tools", err
	}
	// The answer is not in the question, so only a shell can have made it.
	_, err = post(ctx, url, token, `"tools/call","params":{"name":"run_command","arguments":{"command":"echo doctor$((6*7))","wait":5}}`, "doctor42")
	return "ran a command through MCP", err
}

func post(ctx context.Context, url, token, method, want string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":`+method+`}`))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+token)
	// A bare Transport uses no proxy and follows no redirect, so the token stays on this device.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("no answer: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case err != nil:
		return "", fmt.Errorf("no whole answer: %w", err)
	case response.StatusCode == http.StatusUnauthorized:
		return "", errRefused
	case !strings.Contains(string(body), want):
		return "", fmt.Errorf("a call was answered with %s: %.300s", response.Status, strings.TrimSpace(string(body)))
	}
	return string(body), nil
}
