package fileops

import (
	"cmp"
	"strings"
	"testing"
)

const (
	chineseGBK  = "\xc4\xe3\xba\xc3\xa3\xac\xca\xc0\xbd\xe7\xe9\x46\n" // 你好，世界镕
	japaneseJIS = "\x95\x5c\x8e\xa6 C:\\dir\n"                         // 表示 in Shift-JIS, whose second byte is a backslash
	russian1251 = "\xcf\xf0\xe8\xe2\xe5\xf2, \xec\xe8\xf0\xe9\n"
	mailJIS     = "a \x1b$BF|K\\\x1b(B b\n" // 日本 in ISO-2022-JP
)

// An encodingCase is an edit, or without old text an append, and what comes of it.
type encodingCase struct {
	name, file, legacy, given string
	old, text                 string
	want                      string // the file afterwards; "" for a refusal
	says                      string // in the remark or the refusal; "" for no remark
}

func (c encodingCase) run(t *testing.T) {
	b := newBed(t)
	b.Engine = New(Options{UndoDir: b.undoDir, LegacyEncoding: c.legacy})
	path := b.put("f", c.file)
	var result Result
	var err error
	if c.old == "" {
		var written WriteResult
		written, err = b.Write(t.Context(), path, c.text, WriteOptions{Append: true, Encoding: c.given})
		result = written.Result
	} else {
		var edited EditResult
		edited, err = b.Edit(t.Context(), path, []Edit{{c.old, c.text, true}}, EditOptions{Encoding: c.given})
		result = edited.Result
	}
	if c.want == "" {
		refused(t, err, nil, c.says)
	} else if err != nil || !strings.Contains(result.Note, c.says) || c.says == "" && result.Note != "" {
		t.Errorf("remark %q, error %v; want %q", result.Note, err, c.says)
	}
	b.holds("f", cmp.Or(c.want, c.file))
}

func TestNoWriteLeavesAFileInTwoEncodings(t *testing.T) {
	cases := []encodingCase{
		{name: "named", file: chineseGBK, given: "GB2312", text: "加\n", want: chineseGBK + "\xbc\xd3\n"},
		{name: "by the setting", file: chineseGBK, legacy: "gbk", text: "加", want: chineseGBK + "\xbc\xd3", says: "written as gbk"},
		{name: "the setting spares UTF-8", file: "加\n", legacy: "gbk", text: "加", want: "加\n加"},
		{name: "the setting spares ASCII", file: "a\n", legacy: "gbk", text: "加", want: "a\n加"},
		{name: "ASCII is always safe", file: chineseGBK, text: "a", want: chineseGBK + "a"},
		{name: "a last line without an ending", file: utf16le("\ufeffa"), text: "b\n", want: utf16le("\ufeffab\n"), says: "its last line"},
		{name: "Western", file: "a\xe7\xe3o\n", text: "opção", want: "a\xe7\xe3o\nop\xe7\xe3o", says: "encoding"},
		{name: "one stray byte", file: "n=1 \x92\n", old: "1", text: "José", want: "n=Jos\xe9 \x92\n", says: "written as windows-1252"},
		{name: "a stray byte in UTF-8", file: "é ü \xff\n", text: "é", want: "é ü \xff\né", says: "written as utf-8"},
		{name: "far into the file", file: strings.Repeat("plain\n", 30_000) + russian1251, text: "é", says: "encoding"},
		{name: "an unknown label", file: "a", given: "klingon", text: "b", says: `"klingon" is unknown`},
		{name: "a label for no encoding", file: "a", given: "iso-2022-kr", old: "a", text: "b", says: "unknown"},
		{name: "more than it can hold", file: russian1251, given: "cp1251", text: "я加", says: "U+52A0"},
		{name: "more than it can hold in an edit", file: chineseGBK, given: "gbk", old: "你", text: "😀", says: "U+1F600"},
		{name: "a wrong label", file: "a\n" + russian1251, given: "shift_jis", old: "a", text: "b", says: "line 2 holds bytes"},
		{name: "a wrong setting", file: "caf\xe9\n", legacy: "gbk", text: "加", says: "not valid gbk"},
		{name: "called UTF-8", file: chineseGBK, given: "utf-8", text: "加", says: "not valid utf-8"},
		{name: "UTF-8 called GBK", file: "你好世界\n", given: "gbk", text: "加", says: "it is utf-8"},
		{name: "UTF-8 called Latin-1", file: "café\n", given: "latin-1", text: "é", says: "it is utf-8"},
		{name: "ASCII called UTF-16", file: "abc\n", given: "utf-16le", text: "a", says: "it is utf-8"},
		{name: "UTF-16 called UTF-8", file: utf16le("\ufeffa\n"), given: "utf-8", text: "a", says: "it is utf-16le"},
		{name: "GBK that is UTF-8 by chance", file: "\xc3\xa9\n", given: "gbk", text: "加", want: "\xc3\xa9\n\xbc\xd3", says: "valid UTF-8"},
		{name: "the same in an edit", file: "\xc3\xa9 a", given: "gbk", old: "a", text: "加", want: "\xc3\xa9 \xbc\xd3", says: "valid UTF-8"},
		{name: "GBK that is mostly UTF-8 by chance", file: "\xcd\xbc\xc6\xac\xb5\xc4\n", legacy: "gbk", text: "加",
			want: "\xcd\xbc\xc6\xac\xb5\xc4\n\xbc\xd3", says: "written as gbk"},
		{name: "only the line ending", file: "a\r\n", old: "a\r\n", text: "a\n", want: "a\r\n", says: "line endings"},
		{name: "unmarked UTF-16", file: utf16le("你好，世界\n"), text: "a", says: "encoding=utf-16le"},
		{name: "unmarked UTF-16, named", file: utf16le("你好，世界\n"), given: "utf-16le", text: "a", want: utf16le("你好，世界\na")},
		{name: "utf-16 follows the mark", file: "\xfe\xff\x00a", given: "UTF-16", text: "b", want: "\xfe\xff\x00a\x00b"},
		{name: "UTF-16 cut short", file: "\xff\xfea\x00b", text: "c", says: "half a character"},
		{name: "UTF-32", file: "\xff\xfe\x00\x00a\x00\x00\x00", text: "c", says: "UTF-32"},
		{name: "binary data", file: "a\x00b\x00\x01", text: "é", want: "a\x00b\x00\x01é", says: "seems binary"},
		{name: "ISO-2022-JP left open", file: "\x1b$BF|", given: "iso-2022-jp", text: "a", want: "\x1b$BF|\x1b(Ba"},
	}
	for _, file := range []string{chineseGBK, japaneseJIS, russian1251, mailJIS, "\x95\x5c\n", "\x83e\x83X\x83g\n"} {
		for _, text := range []string{"é", "加"} {
			cases = append(cases, encodingCase{name: "append", file: file, text: text, says: "encoding"},
				encodingCase{name: "edit", file: "n=1\n" + file, old: "n=1", text: text, says: "encoding"})
		}
	}
	for _, c := range cases {
		t.Run(c.name, c.run)
	}
}

func TestNoEditSplitsACharacterOrRewritesAnother(t *testing.T) {
	const hardLink = "\x87\x90" // ≒, which an encoder writes as 81 E0
	for _, c := range []encodingCase{
		{name: "named", file: japaneseJIS, given: "sjis", old: `\`, text: "/", want: "\x95\x5c\x8e\xa6 C:/dir\n"},
		{name: "not named", file: japaneseJIS, old: `\`, text: "/", says: "inside a character"},
		{name: "inside a Western word", file: "caf\xe9s\n", old: "café", text: "bar", want: "bars\n"},
		{name: "GBK", file: chineseGBK, old: "F", text: "G", says: "inside a character"},
		{name: "a first byte", file: chineseGBK, old: "Ä", text: "", says: "inside a character"},
		{name: "ISO-2022-JP", file: mailJIS, old: `\`, text: "/", says: "iso-2022-jp"},
		{name: "beside ISO-2022-JP", file: mailJIS, old: "b", text: "c", want: mailJIS[:len(mailJIS)-2] + "c\n"},
		{name: "only the old text starts inside", file: "\xbc\xd3 a\n", old: "Ó a", text: "Ó b", want: "\xbc\xd3 b\n"},
		{name: "only the change starts inside", file: chineseGBK, old: "Äã", text: "Ä", says: "inside a character"},
		{name: "beside a character", file: "\xbc\xd3foo\n", old: "foo", text: "bar", want: "\xbc\xd3bar\n"},
		{name: "Western", file: "M\xfcller\n", old: "Müller", text: "Möller", want: "M\xf6ller\n", says: "encoding"},
		{name: "in Western quotes", file: "\x93hello\x94 \n", old: "hello", text: "bye", want: "\x93bye\x94 \n"},
		{name: "garbled text that stays", file: "1 \xcf\xf0\x81\x8d 2\n", old: "1 Ïð\u0081\u008d 2", text: "3 Ïð\u0081\u008d 4",
			want: "3 \xcf\xf0\x81\x8d 4\n"},
		{name: "a second spelling", file: hardLink + "a" + hardLink + hardLink, given: "shift_jis", old: "a≒", text: "b≒",
			want: hardLink + "b" + hardLink + hardLink},
		{name: "Big5's letter with its accent", file: "\x88\x62\n", given: "big5", old: "Ê", text: "E", says: "split a character"},
	} {
		t.Run(c.name, c.run)
	}
}

func TestEditsInOrderKeepTheEncoding(t *testing.T) {
	b := newBed(t)
	edits := []Edit{{Old: "你好", New: "加"}, {Old: "加，", New: "加 "}}
	result, err := b.Edit(t.Context(), b.put("f", chineseGBK), edits, EditOptions{InOrder: true, ReturnText: true, Encoding: "gbk"})
	must(t, err)
	b.holds("f", "\xbc\xd3 "+chineseGBK[6:])
	if result.Text != "加 世界镕\n" || !strings.HasSuffix(result.Diff, "-你好，世界镕\n+加 世界镕\n") {
		t.Errorf("%+v", result)
	}
}

func TestAWriteIsExactAndSaysWhatElseItChanged(t *testing.T) {
	for _, c := range []struct{ before, content, encoding, want, says string }{
		{"a\n", "é\n", "", "é\n", ""},
		{chineseGBK, "加\n", "gbk", "\xbc\xd3\n", ""},
		{chineseGBK, "plain\n", "", "plain\n", ""},
		{chineseGBK, "加\n", "", "加\n", "was not UTF-8 and is now utf-8"},
		{"加\n", "加\n", "gbk", "\xbc\xd3\n", "was utf-8 and is now gbk"},
		{utf16le("\ufeffa\n"), "b\n", "", "b\n", "encoding=utf-16"},
		{utf16le("\ufeffa\n"), "b\n", "utf-16", utf16le("\ufeffb\n"), ""},
		{utf16le("\ufeffa\n"), "b\n", "utf-16le", utf16le("b\n"), "had a byte order mark"},
		{"\ufeffa\n", "b\n", "", "b\n", "encoding=utf-8-bom"},
		{"\ufeffa\n", "b\n", "utf-8-bom", "\ufeffb\n", ""},
		{"a\n", "\ufeffb\n", "", "\ufeffb\n", "now has one"},
		{"a\r\n", "b\n", "", "b\n", "had CRLF"},
		{"a\n", "b\r\n", "", "b\r\n", "had LF"},
		{"a\r\nb\n", "b\n", "", "b\n", ""},
		{"", "7\tone\n8\ttwo\n[more: read_file offset=9]", "", "7\tone\n8\ttwo\n[more: read_file offset=9]", "line numbers"},
		{"one\n", "     1→one\n     2→two", "", "     1→one\n     2→two", "line numbers"},
		{"1\tone\n2\ttwo\n", "1\tone\n2\t2\n", "", "1\tone\n2\t2\n", ""},
		{"", "1\tone\n5\tfive\n", "", "1\tone\n5\tfive\n", ""},
	} {
		b := newBed(t)
		result, err := b.Write(t.Context(), b.put("f", c.before), c.content, WriteOptions{Encoding: c.encoding})
		must(t, err)
		b.holds("f", c.want)
		if !strings.Contains(result.Note, c.says) || c.says == "" && result.Note != "" {
			t.Errorf("%q over %q: %q, want %q", c.content, c.before, result.Note, c.says)
		}
	}
}

func TestAReadSaysWhenItAssumedAnEncoding(t *testing.T) {
	late := strings.Repeat("plain\n", 30_000) + russian1251
	for _, c := range []struct{ file, legacy, given, content, encoding, says string }{
		{file: chineseGBK, given: "gbk", content: "你好，世界镕\n", encoding: "gbk"},
		{file: chineseGBK, legacy: "gbk", content: "你好，世界镕\n", encoding: "gbk", says: "MCP_LEGACY_ENCODING"},
		{file: chineseGBK, content: "ÄãºÃ£¬ÊÀ½çéF\n", encoding: "windows-1252", says: "encoding (gbk, big5, shift_jis"},
		{file: late, legacy: "cp1251", content: "Привет, мирй\n", encoding: "windows-1251", says: "encoding"},
		{file: "\x94\x39\xfc\x36\n", given: "gbk", content: "😀\n", encoding: "gbk"},
		{file: "\x81\x9d\n", content: "\u0081\u009d\n", encoding: "windows-1252", says: "guess"},
		{file: "caf\xe9\n", given: "gbk", content: "caf\ufffd\n", encoding: "gbk", says: "not valid gbk"},
		{file: "\ufffd\n", content: "\ufffd\n"},
		{file: mailJIS, content: mailJIS, says: "iso-2022-jp"},
		{file: utf16le("你好，世界\n"), says: "encoding=utf-16le"},
		{file: utf16le("你好，世界\n"), given: "utf-16le", content: "你好，世界\n", encoding: "utf-16le"},
	} {
		b := newBed(t)
		b.Engine = New(Options{UndoDir: b.undoDir, LegacyEncoding: c.legacy})
		b.put("f", c.file)
		got := b.read("f", ReadOptions{Offset: -1, Encoding: c.given})
		if got.Content != c.content || got.Encoding != c.encoding || !strings.Contains(got.Note, c.says) || c.says == "" && got.Note != "" {
			t.Errorf("%.40q: %+v", c.file, got)
		}
	}
}

func TestAByteOffsetInsideACharacterMovesToItsStart(t *testing.T) {
	b := newBed(t)
	for _, c := range []struct{ file, encoding, want string }{
		{"a\n\x95\x5c\x95\x5c", "shift_jis", "表"}, {"a\n😀😀", "", "😀"}, {utf16le("\ufeffa\n😀😀"), "", "😀"},
	} {
		b.put("f", c.file)
		if got := b.read("f", ReadOptions{ByteOffset: int64(len(c.file) - 1), Encoding: c.encoding}); got.Content != c.want {
			t.Errorf("%q: %+v", c.file, got)
		}
	}
	b.put("f", utf16le("\ufeffa\nb\nc\n"))
	if got := b.read("f", ReadOptions{ByteOffset: 7}); got.Content != "b\nc\n" || got.TotalLines != 3 {
		t.Errorf("%+v", got)
	}
	b.put("f", "ééé\xe9\xf0\x9fééabc")
	if got := b.pages(ReadOptions{MaxLines: 1, MaxBytes: 4}); got != "ééé\ufffd\ufffd\ufffdééabc" {
		t.Errorf("pages over stray bytes join to %q", got)
	}
}
