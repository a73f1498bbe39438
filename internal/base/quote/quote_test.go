package quote

import (
	"os/exec"
	"testing"
)

func TestShellWordsStayText(t *testing.T) {
	for _, text := range []string{"", "plain", "a b", `it's "$(echo x)" \ ~ *`, "a\nb", "#", "é"} {
		got, err := exec.Command("sh", "-c", "printf %s. "+Shell(text)).Output()
		if err != nil || string(got) != text+"." {
			t.Errorf("%q came back as %q, %v", text, got, err)
		}
	}
}

func TestTerminalTextCannotMoveTheCursor(t *testing.T) {
	if got, want := Terminal("é 日\x1b[2J\r\n\u009b\u202e\x9b"), `é 日\x1b[2J\r\n\u009b\u202e`+"\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
