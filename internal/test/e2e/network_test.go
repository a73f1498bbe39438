package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

// twoHosts makes two network namespaces with one link between them and no way out.
// It returns the command prefixes that enter them; the first has the address 192.0.2.1.
func twoHosts(h *home) (phone, laptop []string) {
	ip := testenv.Need(h.t, "ip")
	var enter [][]string
	for _, role := range []string{"phone", "laptop"} {
		name := fmt.Sprint("termux-mcp-", role, "-", os.Getpid())
		if out, err := h.command(ip, "netns", "add", name).CombinedOutput(); err != nil {
			testenv.Missing(h.t, "cannot make a network namespace: "+string(out))
		}
		h.t.Cleanup(func() { h.sh(`ip netns delete "$1"`, name) })
		enter = append(enter, []string{ip, "netns", "exec", name})
	}
	h.sh(`ip -n "$1" link add wlan0 type veth peer name wlan0 netns "$2"
		ip -n "$1" address add 192.0.2.1/24 dev wlan0; ip -n "$1" link set wlan0 up; ip -n "$1" link set lo up
		ip -n "$2" address add 192.0.2.2/24 dev wlan0; ip -n "$2" link set wlan0 up`, enter[0][3], enter[1][3])
	return enter[0], enter[1]
}

func TestALongCommandSurvivesACutLinkThroughTheBridge(t *testing.T) {
	t.Parallel()
	script := node(t, "flaky-link.mjs")
	h := newHome(t)
	local := h.serve()
	pin := local.pin()
	local.stop(syscall.SIGTERM)
	phone, laptop := twoHosts(h)
	h.program, h.env = slices.Concat(phone, program), append(h.env, "MCP_TLS_ONLY=1")
	d := h.serve("--host", "0.0.0.0", "--port", "8088")
	const url = "https://192.0.2.1:8088/mcp"
	eventually(t, "the link's address is printed", func() bool { return strings.Contains(d.output.String(), url) })
	contains(t, h.sh(`"$@" curl -sS http://192.0.2.1:8088/mcp`, laptop...), "MCP_TLS_ONLY")
	equal(t, h.sh(`"$@" curl -sS http://127.0.0.1:8088/healthz`, phone...), "ok")

	// The laptop goes deaf without losing its carrier, as when a phone leaves the Wi-Fi's range.
	newHome(t, "MCP_AUTH_TOKEN="+d.auth).drive(slices.Concat(laptop, script, program, []string{"bridge", url, "--pin", pin}), map[string]func(){
		"cut": func() {
			equal(t, h.alive("pid"), true)
			h.sh(`"$@" ip route add blackhole 192.0.2.1/32; touch go`, laptop...)
		},
		"restore": func() {
			h.awaitDeath("pid")
			time.Sleep(4 * time.Second) // the length of the outage
			h.sh(`"$@" ip route delete blackhole 192.0.2.1/32`, laptop...)
		},
	})
	equal(t, strings.Count(h.read("pid"), "\n"), 1)
	equal(t, exists(h.path("ran")), false)
}
