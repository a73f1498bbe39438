package e2e

import (
	"fmt"
	"net"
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

func TestTheDaemonWorksBehindNginx(t *testing.T) {
	nginx := testenv.Need(t, "nginx")
	d := start(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	free.Close()
	temp := ""
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		temp += kind + "_temp_path tmp; "
	}
	d.write("nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events {}
		http { access_log off; %s server { listen %s; location / {
			proxy_pass %s; proxy_http_version 1.1; proxy_set_header Host $http_host;
			proxy_buffering off; proxy_request_buffering off; client_max_body_size 0;
		} } }`, temp, free.Addr(), d.base))
	proxy := &daemon{home: d.home, cmd: d.command(nginx, "-p", d.dir, "-c", "nginx.conf", "-e", "stderr"), base: "http://" + free.Addr().String(), auth: d.auth}
	must(t, proxy.cmd.Start())
	defer proxy.stop(syscall.SIGTERM)
	eventually(t, "nginx listens", func() bool {
		_, err := send(t.Context(), "GET", proxy.base+"/healthz", "")
		return err == nil
	})

	const host = "Host: phone.example"
	equal(t, proxy.request("POST", "/mcp", touch, host).status, 401) // loopback earns the proxy no trust
	call := message(1, "tools/call", args{"name": "run_command", "arguments": args{"command": "sleep 2"}, "_meta": args{"progressToken": 1}})
	contains(t, proxy.request("POST", "/mcp/"+d.auth, call, host, "Origin: https://phone.example").body, "notifications/progress", "exit_code=0")
	big := seq(500_000)
	equal(t, proxy.request("PUT", "/files"+d.path("f"), big, d.bearer(), host).status, 201)
	equal(t, proxy.request("GET", "/files"+d.path("f"), "", d.bearer(), host, "Range: bytes=10-").body, big[10:])
}
