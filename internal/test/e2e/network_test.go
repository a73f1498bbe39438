package e2e

import (
	"crypto/rand"
	"slices"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// twoHosts makes two network namespaces with one link between them and no way out.
// It returns the command prefixes that enter them; the first has the address 192.0.2.1.
func twoHosts(h *home) (phone, laptop []string) {
	ip := testenv.Need(h.t, "ip")
	var enter [][]string
	for _, role := range []string{"phone", "laptop"} {
		name := "termux-mcp-" + role + "-" + rand.Text()[:8]
		out, err := h.command(ip, "netns", "add", name).CombinedOutput()
		if err != nil {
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
	h.below(phone...)
	h.env = append(h.env, "MCP_TLS_ONLY=1")
	d := h.serve("--host", "0.0.0.0", "--port", "8088")
	const url = "https://192.0.2.1:8088/mcp"
	eventually(t, "the link's address is printed", func() bool { return strings.Contains(d.output.String(), url) })
	contains(t, h.sh(`"$@" curl -sS http://192.0.2.1:8088/mcp`, laptop...), "MCP_TLS_ONLY")
	equal(t, h.sh(`"$@" curl -sS http://127.0.0.1:8088/healthz`, phone...), "ok")

	// The laptop goes deaf without losing its carrier, as when a phone leaves the Wi-Fi's range.
	client := slices.Concat(laptop, script, []string{program, "bridge", url, "--pin", pin})
	newHome(t, "MCP_AUTH_TOKEN="+d.auth).drive(client, map[string]func(){
		"cut": func() {
			equal(t, h.alive("pid"), true)
			h.sh(`"$@" ip route add blackhole 192.0.2.1/32; touch go`, laptop...)
		},
		"restore": func() {
			h.awaitDeath("pid")
			h.sh(`"$@" ip route delete blackhole 192.0.2.1/32`, laptop...)
		},
	})
	equal(t, strings.Count(h.read("pid"), "\n"), 1)
	equal(t, exists(h.path("ran")), false)
}

// pairedHosts starts a phone and pairs a laptop with it, each in a namespace of twoHosts. Before
// that, it runs a script on the laptop. onPhone and onLaptop run scripts there.
func pairedHosts(t *testing.T, laptopSetup string) (d *daemon, laptop *home, onPhone, onLaptop func(script string)) {
	slow(t)
	h, laptop := newHome(t), newHome(t)
	enterPhone, enterLaptop := twoHosts(h)
	h.below(enterPhone...)
	laptop.below(enterLaptop...)
	onPhone = func(script string) { h.sh(`"$@"`, slices.Concat(enterPhone, []string{"sh", "-ec", script})...) }
	onLaptop = func(script string) { h.sh(`"$@"`, slices.Concat(enterLaptop, []string{"sh", "-ec", script})...) }
	onLaptop(laptopSetup)
	d = h.serve("--host", "0.0.0.0", "--port", "8088")
	address, code := d.offerPairing()
	equal(t, address, "192.0.2.1")
	laptop.cli(0, "pair", address, code)
	return d, laptop, onPhone, onLaptop
}

const (
	phoneMoves  = "ip address flush dev wlan0; ip address add 198.51.100.7/24 dev wlan0"
	laptopMoves = "ip address flush dev wlan0; ip address add 198.51.100.20/24 dev wlan0; ip route add default via 198.51.100.7"
)

func TestAPairedLaptopFindsThePhoneAfterItsHotspotsSubnetChanges(t *testing.T) {
	t.Parallel()
	d, laptop, onPhone, onLaptop := pairedHosts(t, "ip route add default via 192.0.2.1")
	p := laptop.pipe("bridge")
	equal(t, p.call(1, "run_command", args{"command": "echo before | tee notes"}), "exit_code=0\nbefore\n")

	onPhone(phoneMoves)
	onLaptop(laptopMoves)
	equal(t, p.call(2, "run_command", args{"command": "echo after | tee -a notes"}), "exit_code=0\nafter\n")
	contains(t, laptop.read(savedPhone), "198.51.100.7:8088", "192.0.2.1:8088")
	laptop.cli(0, "pull", "notes", ".")
	laptop.cli(0, "push", "notes", "returned")
	equal(t, d.read("returned"), "before\nafter\n")

	// Back at an address where it has answered before, the phone need not be the gateway.
	onPhone("ip address flush dev wlan0; ip address add 192.0.2.1/24 dev wlan0")
	onLaptop("ip address flush dev wlan0; ip address add 192.0.2.2/24 dev wlan0")
	equal(t, p.call(3, "run_command", args{"command": "true"}), "exit_code=0")
}

func TestALaptopPairedOverWiFiLeavesItsGatewayAlone(t *testing.T) {
	t.Parallel()
	_, laptop, onPhone, onLaptop := pairedHosts(t, "ip route add default via 192.0.2.254")
	onPhone(phoneMoves)
	onLaptop(laptopMoves)
	p := laptop.pipe("bridge")
	contains(t, p.call(1, "get_env", nil), "cannot reach the device at 192.0.2.1:8088, so nothing ran", "pair NEW-ADDRESS")
	laptop.cli(0, "pair", "198.51.100.7")
	equal(t, p.call(2, "run_command", args{"command": "true"}), "exit_code=0")
}
