package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"termux-mcp/internal/config"
)

const maxReply = 1 << 20

// probe starts a second program, since a shell's builtins work even where PATH is wrong or termux-exec crashes.
// The answer is not in the question, so only that program can have made it. The quoting suits fish and csh too.
const probe = `sh -c 'echo "doctor$((6*7)):$1:$LD_PRELOAD"' sh "$0"`

var errRefused = errors.New("it refuses the token that `termux-mcp token` prints here, so the two have different settings for " +
	config.TokenVar)

// witness is what a command saw. It is zero where none was run.
type witness struct {
	ran            bool
	shell, preload string
}

func readProbe(stdout string) witness {
	found := regexp.MustCompile(`doctor42:(.*?):(.*)`).FindStringSubmatch(stdout)
	if found == nil {
		return witness{}
	}
	return witness{true, found[1], found[2]}
}

// call does as a client would: it lists the tools and, if asked to and there is a shell, runs a command.
func call(ctx context.Context, url, token string, run bool) (witness, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	list, err := post(ctx, url, token, `"tools/list"`, `"tools":[`)
	if err != nil || !run || !strings.Contains(list, `"name":"run_command"`) {
		return witness{}, err
	}
	command, _ := json.Marshal(probe) // a string cannot fail
	body, err := post(ctx, url+"?replies=json", token,
		`"tools/call","params":{"name":"run_command","arguments":{"wait":5,"command":`+string(command)+`}}`, `"content":[`)
	if err != nil {
		return witness{}, err
	}
	var reply struct {
		Result struct {
			Content           []struct{ Text string }
			StructuredContent struct{ Stdout string }
		}
	}
	if json.Unmarshal([]byte(body), &reply) != nil || len(reply.Result.Content) == 0 {
		return witness{}, fmt.Errorf("a command was answered with: %.300s", body)
	}
	seen := readProbe(reply.Result.StructuredContent.Stdout)
	if !seen.ran {
		return seen, fmt.Errorf("its commands cannot start a program: %.400s", reply.Result.Content[0].Text)
	}
	return seen, nil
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
