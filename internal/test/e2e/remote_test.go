package e2e

import (
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func TestAPairedLaptopSeesAndLocksThePhone(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	d.call("run_command", args{"command": sleeper + " # \x1b[2J", "wait": 0})
	equal(t, d.alive("pid"), true)
	out, errs := laptop.cli(0, "status")
	contains(t, errs, "On the paired phone, at 127.0.0.1:"+d.port)
	contains(t, out, "is running", "1 running", "echo $$")
	lacks(t, out, "\x1b")
	_, errs = laptop.cli(2, "log", "--no-such")
	contains(t, errs, "not defined")

	out, _ = laptop.cli(0, "lock")
	contains(t, out, "Locked", "Ended", "Only the phone can unlock")
	equal(t, d.alive("pid"), false)
	_, errs = laptop.cli(1, "unlock")
	contains(t, errs, "only the phone unlocks")
	d.fails("run_command", args{"command": "true"}, "locked")
	out, _ = laptop.cli(0, "status")
	contains(t, out, "LOCKED")
	here, _ := d.cli(0, "log")
	there, _ := laptop.cli(0, "log")
	equal(t, there, here)
	for line := range strings.Lines(d.auditLog()) {
		if strings.Contains(line, `"tool":"lock"`) {
			contains(t, line, `"laptop"`)
		}
	}
	equal(t, exists(laptop.state("")), false)

	d.cli(0, "unlock")
	follower := laptop.pipe("log", "-f", "-n", "1")
	d.run("echo followed")
	for line := ""; !strings.Contains(line, "echo followed"); {
		var err error
		line, err = follower.out.ReadString('\n')
		must(t, err)
	}
	d.stop(syscall.SIGTERM)
	out, errs = laptop.cli(1, "lock")
	contains(t, errs, "NOT confirmed", "cannot reach")
	equal(t, out, "")
}

func TestALaptopsOwnServerIsNotOverlooked(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	own := laptop.serve()
	_, errs := laptop.cli(0, "lock")
	contains(t, errs, "not on the paired phone")
	own.fails("get_env", nil, "locked")
	equal(t, d.run("true").exit(), 0)
	laptop.cli(0, "unlock")
	own.stop(syscall.SIGTERM)

	p := laptop.pipe("stdio")
	equal(t, p.call(1, "run_command", args{"command": "true"}), "exit_code=0")
	laptop.cli(0, "lock")
	contains(t, p.call(2, "get_env", nil), "locked")
	d.fails("get_env", nil, "locked")
}

func TestTheLaptopsRoutesNeedTheShellAndNeverUnlock(t *testing.T) {
	d := start(t)
	d.write("notes/a", "")
	token, _ := d.cli(0, "token", "add", "notes", "--folder", "notes")
	upgrade := []string{"Connection: Upgrade", "Upgrade: termux-mcp"}
	for _, route := range []string{"/owner?arg=lock", "/forward/" + d.port} {
		equal(t, d.request("POST", route, "", upgrade...).status, 401)
		equal(t, d.request("POST", route, "", append(upgrade, "Authorization: Bearer "+strings.TrimSpace(token))...).status, 403)
		equal(t, d.request("POST", route, "", d.bearer()).status, 400)
	}
	for _, target := range []string{"0", "65536", "", "localhost:" + d.port, d.port + "/x"} {
		equal(t, d.request("POST", "/forward/"+target, "", append(upgrade, d.bearer())...).status, 400)
	}
	equal(t, d.run("true").exit(), 0)
	d.cli(0, "lock")
	for _, query := range []string{"arg=unlock", "arg=token", ""} {
		contains(t, d.request("POST", "/owner?"+query, "", append(upgrade, d.bearer())...).body, `{"exit":2}`)
	}
	d.fails("get_env", nil, "locked")
}

func TestAnOldPhoneIsNamedAndNotCalledLocked(t *testing.T) {
	slow(t)
	t.Parallel()
	phone := newHome(t)
	phone.program = []string{testenv.Release(t, testenv.Release2)}
	laptop := phone.serve().pairedLaptop()
	for _, command := range [][]string{{"lock"}, {"status"}, {"forward", "0:3000"}} {
		out, errs := laptop.cli(1, command...)
		contains(t, errs, "too old")
		equal(t, out, "")
	}
}
