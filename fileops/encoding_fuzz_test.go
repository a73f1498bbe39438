package fileops

import (
	"os"
	"strings"
	"testing"
)

// Whatever the bytes and the encoding, a refused edit changes nothing, and an append only adds.
func FuzzEncodedEdit(f *testing.F) {
	labels := []string{"", "utf-8", "gbk", "gb18030", "big5", "shift_jis", "euc-jp", "iso-2022-jp", "euc-kr", "windows-1251", "utf-16le"}
	for i, file := range []string{"\ufeffa\r\n", "caf\xe9", chineseGBK, japaneseJIS, mailJIS, russian1251, "\xff\xfea\x00"} {
		f.Add(file, "a", "加", uint8(i))
	}
	f.Fuzz(func(t *testing.T, file, old, text string, label uint8) {
		b, encoding := newBed(t), labels[int(label)%len(labels)]
		path := b.put("f", file)
		_, _ = b.Read(t.Context(), path, ReadOptions{MaxBytes: 64, Encoding: encoding}) // it may be refused, but must return
		if _, err := b.Edit(t.Context(), path, []Edit{{old, text, true}}, EditOptions{Encoding: encoding}); err != nil {
			b.holds("f", file)
		}
		b.put("f", file)
		_, err := b.Write(t.Context(), path, text, WriteOptions{Append: true, Encoding: encoding})
		now, _ := os.ReadFile(path)
		if !strings.HasPrefix(string(now), file) || err != nil && string(now) != file {
			t.Errorf("appending %q to %q in %q gives %q, %v", text, file, encoding, now, err)
		}
	})
}
