package transfer

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"termux-mcp/internal/base/units"
)

// Progress counts the bytes that a transfer has to copy. It may be read while that runs.
type Progress struct{ done, total, moved atomic.Int64 }

// Write gets a copy of what is transferred, and counts it.
func (p *Progress) Write(data []byte) (int, error) {
	p.done.Add(int64(len(data)))
	p.moved.Add(int64(len(data)))
	return len(data), nil
}

// Line is the progress bar, in fewer than width columns.
func (p *Progress) Line(width int, elapsed time.Duration) string {
	if p.total.Load() == 0 {
		return "Comparing"
	}
	total := p.total.Load()
	done := min(p.done.Load(), total)
	rate := float64(p.moved.Load()) / max(elapsed.Seconds(), 0.001)
	left := "?"
	if rate > 0 {
		left = (time.Duration(float64(total-done)/rate) * time.Second).String()
	}
	text := fmt.Sprintf("%3d%% of %s %9s/s %7s left", done*100/total, units.Size(total), units.Size(int64(rate)), left)
	if cells := min(width-len(text)-4, 40); cells >= 5 {
		filled := int(done * int64(cells) / total)
		text = "[" + strings.Repeat("#", filled) + strings.Repeat("-", cells-filled) + "] " + text
	}
	return text[:max(0, min(len(text), width-1))]
}
