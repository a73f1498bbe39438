package match

import (
	"errors"
	"strings"
	"testing"
)

type editCase struct{ name, text, old, new, want, remark string }

func (c editCase) check(t *testing.T, fuzzy bool) {
	plan, err := Locate(t.Context(), c.text, []Edit{{Old: c.old, New: c.new}}, 1<<20)
	if err != nil {
		t.Errorf("%s: %v", c.name, err)
		return
	}
	got := plan.Apply("")
	if c.want != "" && got != c.want || plan.Fuzzy != fuzzy || plan.Size != len(got) {
		t.Errorf("%s: got %q, fuzzy %v; want %q", c.name, got, plan.Fuzzy, c.want)
	}
	if !strings.Contains(plan.Remark, c.remark) || c.remark == "" && plan.Remark != "" {
		t.Errorf("%s: the remark is %q, want %q", c.name, plan.Remark, c.remark)
	}
}

const method = "class A:\n    def f(self):\n        if x:\n            y()\n\n        return x\n"

func TestAnEditSurvivesAUniformShift(t *testing.T) {
	for _, c := range []editCase{
		{"removed", method, "if x:\n    y()\n\nreturn x", "if x:\n    z()\n\nw()\nreturn x",
			"class A:\n    def f(self):\n        if x:\n            z()\n\n        w()\n        return x\n", ""},
		{"partly removed", "\t\ta\n\t\tb\n", "\ta\n\tb\n", "\ta\nc\n", "\t\ta\n\tc\n", ""},
		{"added", "a\n  b\n", "    a\n      b", "    c\n\n      d", "c\n\n  d\n", ""},
		{"one line, added", "  a\n", "    a", "    b\n    c", "  b\n  c\n", ""},
		{"the first line is deepest", "\t\ta\n\t}\n", "\ta\n}", "\tb\n}", "\t\tb\n\t}\n", ""},
		{"a blank line first", "x\n\n  a\n  b\n", "\na\nb", "\nc", "x\n\n  c\n", ""},
		{"CRLF", "  a\r\n  b\r\nc\r\n", "a\nb\n", "a\nx\nb\n", "  a\r\n  x\r\n  b\r\nc\r\n", ""},
		{"deleted", "x\n  a\n  b\n  y\n", "a\nb\n", "", "x\n  y\n", ""},
		{"with other tolerance", "  “a” \n  \n  b\n", "\"a\"\n\nb", "\"a\"\n\nc", "  “a” \n  \n  c\n", ""},
		{"only one match is uniform", "  a\n    b\n  a\n  b\n", "a\nb", "c", "  a\n    b\n  c\n", ""},
		{"new text with the file's indentation", "  a\n  b\n", "a\nb", "  a\n  c", "    a\n    c\n", "indentation already"},
		{"spaces into tabs", "\ta\n\tb\n", "a\nb", "if a:\n    b", "\tif a:\n\t    b\n", "mixes tabs and spaces"},
	} {
		c.check(t, true)
	}
}

func TestAShiftThatIsNotCertainIsRefused(t *testing.T) {
	for _, c := range []struct{ name, text, old, new, want string }{
		{"twice", "  a\n  b\n    a\n    b\n", "a\nb", "c", "2 times, at lines 1, 3"},
		{"not uniform", "  a\n    b\n", "a\nb", "c", "not found"},
		{"tabs for spaces", "\ta\n\tb\n", "    a\n    b", "c", "Tabs and spaces"},
		{"tabs for spaces inside", "\ta\n\t\tb\n", "a\n    b", "c", "Tabs and spaces"},
		{"part of the first line", "  xa\n  b\n", "a\nb", "c", "not found"},
		{"part of the last line", "  a\n  bx\n", "a\nb", "c", "not found"},
		{"a new line cannot be shifted", "a\nb\n", "  a\n  b", "  a\nb\nc", "line 2 of the new text"},
		{"an indenting edit sent again", "  a\n  b\n", "a\nb", "  a\n  b", "made already"},
	} {
		for _, all := range []bool{false, true} {
			_, err := Locate(t.Context(), c.text, []Edit{{c.old, c.new, all}}, 1<<20)
			if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrAmbiguous) {
				t.Errorf("%s: %v", c.name, err)
			}
		}
	}
}

func TestWhatAMatchToleratedKeepsItsBytes(t *testing.T) {
	for _, c := range []editCase{
		{"quotes", `say("点“好”")`, `say("点"好"")`, `tell("点"好"")`, `tell("点“好”")`, ""},
		{"between two changes", "a(“x” – ‘y’)b", `a("x" - 'y')b`, `c("x" - 'y')d`, "c(“x” – ‘y’)d", ""},
		{"around a change", "“a”", `"a"`, `"b"`, "“b”", ""},
		{"new quotes stay straight", "f(“a”)\n", "f(\"a\")\n", "g(\"b\")\nf(\"a\")\n", "g(\"b\")\nf(“a”)\n", ""},
		{"a quote that the edit changes", "“a” b\u00a0c", `"a" b c`, `'a' b c`, "'a' b\u00a0c", ""},
		{"the file's are straight", `"a" b`, "“a” b", "“a” c", `"a" c`, ""},
		{"decomposed", "か\u3099き cafe\u0301 1", "がき café 1", "がく café 2", "か\u3099く cafe\u0301 2", ""},
		{"a hard line break", "one  \ntwo  \nx", "one\ntwo\nx", "one\ntwo more\ny", "one  \ntwo more  \ny", ""},
		{"a rewritten line", "one  \nx", "one\nx", "two\nx", "two\nx", ""},
		{"trailing spaces that the file lacks", "a\nb", "a \nb", "a \nc", "a\nc", ""},
	} {
		c.check(t, true)
	}
	spans, _, err := Find(t.Context(), "f(“a”) f(”a“)", []Edit{{`f("a")`, `g("a")`, true}}, 100)
	if got := Apply("f(“a”) f(”a“)", spans); err != nil || got != "g(“a”) g(”a“)" {
		t.Errorf("each match must keep its own: %q, %v", got, err)
	}
}

func TestALiteralEditThatMisindentsBringsARemark(t *testing.T) {
	const function = "def f():\n    return x\n\n\ndef g():\n    pass\n"
	for _, c := range []editCase{
		{"unindented lines", method, "return x", "a = 1\nb = 2\nreturn x",
			strings.Replace(method, "return x", "a = 1\nb = 2\nreturn x", 1), "line 6"},
		{"an old text of two lines", "def f(x):\n    g(x,\n      1)", "g(x,\n      1)", "x += 1\ng(x,\n      1)",
			"def f(x):\n    x += 1\ng(x,\n      1)", "line 2"},
		{"the same, done right", "def f(x):\n    g(x,\n      1)", "g(x,\n      1)", "x += 1\n    g(x,\n      1)", "", ""},
		{"an old text that leaves its block too", function, "return x\n\n\ndef g():", "return x\n\n\nA = 1\ndef h():", "", ""},
		{"after a blank line", function, "return x", "a = 1\n\nreturn x", "", "line 2"},
		{"a body no deeper than its head", function, "return x", "if x:  # why\n    return x", "", "line 2"},
		{"too little indentation", method, "    return x", "    f(a,\n        b)", "", "line 6"},
		{"indentation twice", function, "return x", "    a = 1\n    return x", "", "line 2"},
		{"a deleted line", "a:\n  b\n  c\n", "b\n", "", "a:\n    c\n", "line 2"},
		{"a closing brace", "{\n\ta\n}\n", "a", "f(\n\t\ta,\n)", "", "line 2"},

		{"one line", method, "return x", "return y", "", ""},
		{"the file's indentation", method, "return x", "if y:\n            z()\n        return x", "", ""},
		{"a new function", function, "return x", "return x\n\n\ndef h():\n    pass", "", ""},
		{"a new Go function", "func f() {\n\ta()\n}\n", "a()", "a()\n}\n\nfunc g() {\n\tb()", "", ""},
		{"an else", method, "y()", "y()\n        else:\n            z()", "", ""},
		{"inside a line", "  s = 'a'\n", "'a'", "'''a\nb'''", "", ""},
		{"whole lines", method, "        return x", "x = 1\ny = 2", "", ""},
	} {
		c.check(t, false)
	}
}
