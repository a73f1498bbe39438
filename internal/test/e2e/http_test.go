package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/test/testenv"
)

var touch = toolCall(1, "run_command", args{"command": "touch ran"})

func TestNoRouteButHealthDoesAnythingWithoutTheToken(t *testing.T) {
	d := start(t)
	d.write("secret", "the secret")
	secret := "/files" + d.path("secret")
	for path, want := range map[string]int{
		"/mcp": 401, "/mcp/": 401, "/mcp/wrong": 401, "/mcp/" + d.auth[1:]: 401, "/mcp/" + d.auth + "x": 401, "/mcp?token=" + d.auth: 401,
		secret: 401, "/files/": 401, "/files" + d.path("ran"): 401, "/files/" + d.auth + d.path("secret"): 401,
		"/": 404, "//mcp": 404, "/MCP": 404, "/mcpx": 404, "/files": 404, "/healthz/../mcp": 404, "/healthz/.." + secret: 404, "/sse": 404,
		"/register": 404, "/.well-known/oauth-protected-resource/mcp": 404, "/mcp/.well-known/openid-configuration": 404,
	} {
		for _, method := range []string{"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "PATCH"} {
			for _, header := range []string{"Accept: */*", "Authorization: Bearer ", "X-API-Key: " + d.auth[:20], "Authorization: Basic " + d.auth} {
				got := d.request(method, path, touch, header)
				if got.status != want || got.header.Get("Content-Type") != "application/json" || strings.Contains(got.body, "the secret") {
					t.Errorf("%s %s with %q: %d %s", method, path, header, got.status, got.body)
				}
			}
		}
	}
	equal(t, exists(d.path("ran")), false)
	equal(t, d.read("secret"), "the secret")
	equal(t, d.request("GET", "/healthz", "").body, "ok")
	refusal := d.request("POST", "/mcp", touch)
	equal(t, refusal.header.Get("WWW-Authenticate"), "Bearer")
	contains(t, refusal.body, "a token is needed", "termux-mcp token")
	lacks(t, d.auditLog()+d.output.String(), d.auth[1:20])
}

func TestEachWayToSendTheTokenWorksUntilItIsRotated(t *testing.T) {
	d := start(t)
	try := func(want int) {
		for _, way := range [][2]string{
			{"/mcp", d.bearer()}, {"/mcp/", "Authorization: bearer  " + d.auth}, {"/mcp", "X-API-Key: " + d.auth},
			{"/mcp/" + d.auth, "Accept: text/html"}, {"/mcp/" + d.auth + "/", "Host: tunnel.example"},
		} {
			equal(t, d.request("POST", way[0], touch, way[1]).status, want)
		}
	}
	try(200)
	rotated, _ := d.cli(0, "token", "rotate")
	try(401)
	d.auth = strings.TrimSpace(rotated)
	try(200)
}

func TestOtherWebPagesAreRefused(t *testing.T) {
	d := start(t, "MCP_ALLOWED_ORIGINS=HTTPS://App.Example:443/")
	for origin, want := range map[string]int{
		d.base: 200, "https://app.example": 200, "http://app.example": 403, "null": 403, "http://127.0.0.1:1": 403, d.base + ".example": 403,
	} {
		got := d.request("POST", "/mcp", touch, d.bearer(), "Origin: "+origin)
		granted := got.header.Get("Access-Control-Allow-Origin") != ""
		if got.status != want || granted != (origin == "https://app.example") || want == 403 && !strings.Contains(got.body, "MCP_ALLOWED_ORIGINS") {
			t.Errorf("%s: got %+v", origin, got)
		}
	}
	preflight := d.request("OPTIONS", "/mcp", "", "Origin: https://app.example", "Access-Control-Request-Headers: authorization")
	equal(t, fmt.Sprint(preflight.status, preflight.header.Get("Access-Control-Allow-Headers")), "204authorization")
}

func TestWithoutATokenTheHostIsChecked(t *testing.T) {
	d := start(t, "MCP_NO_AUTH=yes", "MCP_ALLOWED_HOSTS=Phone.lan")
	contains(t, d.output.String(), "WARNING")
	for host, want := range map[string]int{"localhost:1": 200, "[::1]:8088": 200, "192.0.2.1": 200, "phone.lan:8088": 200, "rebound.example": 403} {
		got := d.request("POST", "/mcp", touch, "Host: "+host)
		equal(t, got.status, want)
		equal(t, strings.Contains(got.body, "MCP_ALLOWED_HOSTS"), want == 403)
	}
}

func TestBadRequestsGetTheirCauseAndTheDaemonServesOn(t *testing.T) {
	d := start(t, "MCP_MAX_REQUEST_BYTES=4K")
	for body, want := range map[string]string{
		"": "not valid JSON", `{"jsonrpc":`: "not valid JSON", "[]": "1 to 100", `{"jsonrpc":"2.0","id":1,"method":"x"}`: "not found",
		toolCall(1, "nope", nil): "nope", toolCall(1, "run_command", 5): "must be an object",
		toolCall(1, "write_file", args{"path": "ran", "content": strings.Repeat("x", 3<<20)}): "MCP_MAX_REQUEST_BYTES",
	} {
		contains(t, d.post("/mcp", body).text(), want)
	}
	equal(t, exists(d.path("ran")), false)
	equal(t, d.request("GET", "/mcp", "", d.bearer()).status, 405)
	equal(t, d.request("POST", "/mcp?replies=xml", touch, d.bearer()).status, 400)
	equal(t, d.run("true").exit(), 0)
}

func TestEveryRevisionWorksAndAnIDOutlivesARestart(t *testing.T) {
	d := start(t)
	var session string
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		got := d.request("POST", "/mcp", message(1, "initialize", args{"protocolVersion": revision, "capabilities": args{}, "clientInfo": args{"name": "t"}}), d.bearer())
		contains(t, got.body, revision)
		session = got.header.Get("Mcp-Session-Id")
	}
	d = d.killAndRestart()
	contains(t, d.request("POST", "/mcp", touch, d.bearer(), "Mcp-Session-Id: "+session).body, "exit_code=0")
	body, headers := modernCall(1, "run_command", args{"command": "true"})
	contains(t, d.request("POST", "/mcp", body, append(headers, d.bearer())...).body, "exit_code=0")
}

func TestJSONRepliesAreTheSameAsTextAndAsStructure(t *testing.T) {
	d := start(t, "MCP_REPLIES=json")
	r := d.post("/mcp", toolCall(1, "run_command", args{"command": "echo '&&'"}))
	contains(t, r.text(), `"stdout":"&&\n"`, `"stderr":""`, `"stderr_total_bytes":0`, `"exit_code":0`)
	equal(t, decode[result](t, string(r.Result.StructuredContent)).Stdout, "&&\n")
	r = d.post("/mcp?replies=text", touch)
	equal(t, r.text()+string(r.Result.StructuredContent), "exit_code=0")
}

func TestThePrintedCurlLineWorksAsPasted(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "curl")
	h := newHome(t, "MCP_AUTH_TOKEN=it's-$a-`token`-\"x\"")
	cmd, screen := h.mcp(), &transcript{}
	terminal, err := pty.Start(cmd)
	must(t, err)
	defer terminal.Close()
	defer (&daemon{cmd: cmd}).stop(os.Interrupt)
	go func() { _, _ = io.Copy(screen, terminal) }()
	line := regexp.MustCompile(`(curl .*)\r\n`)
	eventually(t, "the line is printed", func() bool { return line.MatchString(screen.String()) })
	contains(t, h.sh(line.FindStringSubmatch(screen.String())[1]), `exit_code=0\nhello`)
}

func TestTheSmokeScriptPassesAndFailsLoudly(t *testing.T) {
	d := start(t)
	testenv.Need(t, "curl")
	repo, _ := os.Getwd()
	contains(t, d.sh(`MCP_AUTH_TOKEN=$1 "$2" "$3"`, d.auth, repo+"/../../../scripts/smoke.sh", d.base), "PASS")
	contains(t, d.sh(`! MCP_AUTH_TOKEN=$1 "$2" "$3"`, "wrong", repo+"/../../../scripts/smoke.sh", d.base), "FAIL", "token is wrong")
}

// pin connects over TLS and returns the certificate's fingerprint.
func (d *daemon) pin() string {
	d.t.Helper()
	c, err := tls.Dial("tcp", "127.0.0.1:"+d.port, &tls.Config{InsecureSkipVerify: true})
	must(d.t, err)
	defer c.Close()
	return link.Pin(c.ConnectionState().PeerCertificates[0].Raw)
}

func TestOnePortAnswersHTTPSWithAKeptOrOwnCertificate(t *testing.T) {
	d := start(t)
	testenv.Need(t, "curl")
	pin := d.pin()
	equal(t, d.sh(`curl -sS --cacert "$1" "https://localhost:$2/healthz"`, d.state("tls.pem"), d.port), "ok")
	equal(t, d.killAndRestart().pin(), pin)
	equal(t, newHome(t, "MCP_TLS_CERT="+d.state("tls.pem"), "MCP_TLS_KEY="+d.state("tls.pem")).serve().pin(), pin)
}

func TestFiveHundredIdleStrangersKeepNoClientOut(t *testing.T) {
	d := start(t)
	answer := make(chan result)
	go func() { answer <- d.run("mkfifo go; echo $$ > pid; read x < go; echo served") }()
	equal(t, d.alive("pid"), true)
	for i := range 500 {
		c, err := net.Dial("tcp", "127.0.0.1:"+d.port)
		must(t, err)
		defer c.Close()
		_, _ = io.WriteString(c, []string{"", "\x16\x03", "POST /mcp HTTP/1.1\r\nHo", "POST /mcp HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{"}[i%4])
	}
	d.pin()
	equal(t, d.run("echo > go").exit(), 0)
	equal(t, (<-answer).Stdout, "served\n")
}

// Android freezes a daemon, and a busy one is slow. It then meets all the waiting connections at once.
func TestABurstOfCallsIsNotTakenForIdleStrangers(t *testing.T) {
	d := start(t)
	must(t, d.cmd.Process.Signal(syscall.SIGSTOP))
	var calls []net.Conn
	for i := range 600 {
		c, err := net.DialTimeout("tcp", "127.0.0.1:"+d.port, time.Second)
		if err != nil {
			break // Some kernels queue only 128.
		}
		defer c.Close()
		ping := message(i, "ping", args{})
		fmt.Fprintf(c, "POST /mcp HTTP/1.1\r\nHost: a\r\nConnection: close\r\n%s\r\nContent-Length: %d\r\n\r\n%s", d.bearer(), len(ping), ping)
		calls = append(calls, c)
	}
	must(t, d.cmd.Process.Signal(syscall.SIGCONT))
	equal(t, len(calls) > 100, true)
	for _, c := range calls {
		_ = c.SetDeadline(time.Now().Add(patience))
		reply, err := io.ReadAll(c)
		must(t, err)
		contains(t, string(reply), "200 OK")
	}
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
