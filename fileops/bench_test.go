package fileops

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

func source(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "\tvalue%d := compute(input, %d) // note\n", i, i)
	}
	return text.String()
}

// against runs ours and the bare operation in turn, so that both meet the same load, and reports their ratio.
func against(b *testing.B, ours, bare func()) {
	var oursTime, bareTime time.Duration
	for b.Loop() {
		start := time.Now()
		ours()
		middle := time.Now()
		bare()
		oursTime, bareTime = oursTime+middle.Sub(start), bareTime+time.Since(middle)
	}
	b.ReportMetric(float64(oursTime)/float64(b.N), "ns/op")
	b.ReportMetric(float64(oursTime)/float64(bareTime), "x-bare")
}

func BenchmarkOneEditAgainstASyncedWriteAndRename(b *testing.B) {
	for _, history := range []int{0, 10_000} {
		b.Run(fmt.Sprint("history=", history), func(b *testing.B) {
			bed := bedIn(b, tempDir(b, ""), tempDir(b, ""), 256<<20)
			for range history {
				bed.write("other", "x")
			}
			data := []byte(source(2000))
			bed.put("f", string(data))
			edit := Edit{Old: "value1000 :=", New: "other1000 :="}
			against(b, func() {
				_, err := bed.edit("f", edit)
				must(b, err)
				edit.Old, edit.New = edit.New, edit.Old
			}, func() {
				f, err := os.Create(bed.at("temp"))
				must(b, err)
				_, err = f.Write(data)
				must(b, errors.Join(err, f.Sync(), f.Close(), os.Rename(f.Name(), bed.at("bare"))))
			})
		})
	}
}

func BenchmarkLineThreeMillionAgainstWc(b *testing.B) {
	wc, bed := testenv.Need(b, "wc"), newBed(b)
	path := bed.put("log", strings.Repeat(strings.Repeat("x", 65)+"\n", 3_030_000))
	ours := func() { bed.read("log", ReadOptions{Offset: 3_000_000, MaxLines: 10}) }
	against(b, ours, func() { must(b, exec.Command(wc, "-l", path).Run()) })
}

func BenchmarkLastTenLinesOf500MB(b *testing.B) {
	bed := newBed(b)
	f, err := os.Create(bed.at("log"))
	must(b, err)
	defer f.Close()
	for chunk := source(25_000); bed.stat("log").Size() < 500e6; {
		_, err := f.WriteString(chunk)
		must(b, err)
	}
	b.ReportAllocs()
	for b.Loop() {
		bed.read("log", ReadOptions{Offset: -10})
	}
}

func BenchmarkManyEditsInOneCall(b *testing.B) {
	for _, count := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			bed := newBed(b)
			path := bed.put("f", source(20*count))
			var edits []Edit
			for i := range count {
				edits = append(edits, Edit{Old: fmt.Sprintf("value%d := compute", 20*i), New: "changed"})
			}
			for b.Loop() {
				_, err := bed.Edit(b.Context(), path, edits, EditOptions{DryRun: true})
				must(b, err)
			}
		})
	}
}
