package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

const savedPhone = ".config/termux-mcp/phone.json"

// offerPairing runs `pair` on the phone, and returns the address and the code that it shows.
func (h *home) offerPairing(flags ...string) (address, code string) {
	h.t.Helper()
	line, _ := h.cli(0, append([]string{"pair"}, flags...)...)
	words := strings.Fields(line)
	equal(h.t, strings.Join(words[:2], " "), "termux-mcp pair")
	return words[2], words[3]
}

// pairedLaptop is a new home that has paired with the daemon.
func (d *daemon) pairedLaptop() *home {
	d.t.Helper()
	laptop := newHome(d.t)
	address, code := d.offerPairing()
	laptop.cli(0, "pair", address, code)
	return laptop
}

// failsToPair checks that the error has the words, shows no secret and leaves the saved phone alone.
func (h *home) failsToPair(exit int, address, code string, words ...string) {
	h.t.Helper()
	before, _ := os.ReadFile(h.path(savedPhone))
	out, errs := h.cli(exit, "pair", address, code)
	contains(h.t, errs, words...)
	lacks(h.t, out+errs, code[len(code)-9:])
	after, _ := os.ReadFile(h.path(savedPhone))
	equal(h.t, string(after), string(before))
}

// mistype changes the code's character at i.
func mistype(code string, i int) string {
	if code[i] == 'a' {
		return code[:i] + "b" + code[i+1:]
	}
	return code[:i] + "a" + code[i+1:]
}

func TestALaptopPairsOnceAndItsBridgeNeedsNoArguments(t *testing.T) {
	d := start(t)
	laptop := newHome(t)
	_, errs := laptop.cli(2, "bridge")
	contains(t, errs, "no phone is paired")
	address, code := d.offerPairing("--name", "desk")
	equal(t, regexp.MustCompile(`^\w{24}$`).MatchString(strings.ReplaceAll(code, "-", "")), true)

	typed := strings.Split(strings.NewReplacer("0", "O", "1", "l").Replace(strings.ToUpper(code)), "-")
	out, _ := laptop.cli(0, append([]string{"pair", address}, typed...)...)
	contains(t, out, `"desk"`, "claude mcp add", "[mcp_servers.termux]", `"args":["bridge"]`, "# opencode", "# claude-desktop")
	info, err := os.Stat(laptop.path(savedPhone))
	must(t, err)
	equal(t, info.Mode().Perm(), 0o600)
	token := decode[struct{ Token string }](t, laptop.read(savedPhone)).Token
	lacks(t, laptop.read(savedPhone), d.auth)

	p := laptop.pipe("bridge")
	equal(t, p.call(1, "run_command", args{"command": "echo $HOME"}), "exit_code=0\n"+d.dir+"\n")
	contains(t, d.auditLog(), "pair", "desk")
	lacks(t, out+d.auditLog()+d.output.String(), token, code[len(code)-4:]+`"`)
	newHome(t).failsToPair(1, address, code, "has been used")
	_, errs = d.cli(1, "pair", "--name", "Desk")
	contains(t, errs, "taken")

	// A bridge that is running follows a revocation, and a new pairing.
	d.cli(0, "token", "revoke", "desk")
	contains(t, p.call(2, "get_env", nil), "refused the token", "termux-mcp pair")
	address, code = d.offerPairing()
	laptop.cli(0, "pair", address, code)
	equal(t, p.call(3, "run_command", args{"command": "true"}), "exit_code=0")
	d.pairedLaptop()
	out, _ = d.cli(0, "token", "list")
	contains(t, out, "laptop ", "laptop-2")
}

func TestFiveWrongTriesEndACode(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	address, code := d.offerPairing()
	_, errs := laptop.cli(2, "pair", code, address)
	contains(t, errs, "address comes first")
	laptop.failsToPair(2, address, code[1:], "24 letters and digits")
	laptop.failsToPair(1, address, mistype(code, 18), "does not match the code") // the hash's last character costs no try
	for _, left := range "43210" {
		laptop.failsToPair(1, address, mistype(code, len(code)-1), "the code is wrong", "tries left: "+string(left))
	}
	laptop.failsToPair(1, address, code, "wrong tries")
}

func TestPairingsRouteExistsOnlyOverTLSAndForFiveMinutes(t *testing.T) {
	d := start(t)
	post := func(base string) string {
		return d.sh(`curl -sk -w ' %{http_code}' -d nonsense "$1"`, base)
	}
	secure := strings.Replace(d.base, "http:", "https:", 1)
	unknown := post(secure + "/nothing")
	contains(t, unknown, " 404")
	equal(t, post(secure+"/pair"), unknown)

	address, code := d.offerPairing()
	contains(t, post(secure+"/pair"), " 400")
	equal(t, post(d.base+"/pair"), unknown)

	stored, err := os.ReadFile(d.state("pairing.json"))
	must(t, err)
	earlier, _ := json.Marshal(time.Now().Add(-5 * time.Minute))
	must(t, os.WriteFile(d.state("pairing.json"), regexp.MustCompile(`"\d{4}-[^"]*"`).ReplaceAll(stored, earlier), 0o600))
	equal(t, post(secure+"/pair"), unknown)
	newHome(t).failsToPair(1, address, code, "expired")
}

func TestAnImpostorGetsNeitherTheCodeNorTheToken(t *testing.T) {
	d := start(t)
	elsewhere := newImpostor(t).Listener.Addr().String()
	laptop := d.pairedLaptop()
	address, code := d.offerPairing()
	laptop.failsToPair(1, elsewhere, code, "nothing was sent")
	_, errs := laptop.cli(1, "pair", elsewhere)
	contains(t, errs, "not the paired phone")

	// The impostor has the phone's old address, until the owner gives the new one.
	laptop.write(savedPhone, strings.Replace(laptop.read(savedPhone), address, elsewhere, 1))
	p := laptop.pipe("bridge")
	contains(t, p.call(1, "get_env", nil), "token was not sent", "pair NEW-ADDRESS")
	laptop.cli(0, "pair", d.base+"/mcp")
	equal(t, p.call(2, "run_command", args{"command": "true"}), "exit_code=0")
}

func TestPairingNeedsADaemonAndAPlaceToSave(t *testing.T) {
	d := start(t)
	laptop := newHome(t)
	_, errs := laptop.cli(1, "pair")
	contains(t, errs, "not running")
	address, code := d.offerPairing()
	laptop.write(".config/termux-mcp", "a file in the way")
	laptop.failsToPair(1, address, code, "the code was not used")
	must(t, os.Remove(laptop.path(".config/termux-mcp")))
	laptop.cli(0, "pair", address, code)
}
