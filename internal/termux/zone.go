package termux

import (
	"context"
	"time"

	"termux-mcp/internal/base/proc"
)

// Zone returns the phone's time zone. On Android, Go's time.Local is UTC even with TZ set.
func (h Host) Zone(s proc.Spawner) *time.Location {
	if !h.Android {
		return time.Local
	}
	name := proc.Getenv(h.env, "TZ")
	if name == "" {
		name = Property(context.Background(), s, "persist.sys.timezone")
	}
	// The android build reads the system's zone data, which saves embedding 450 KB of it.
	if zone, err := time.LoadLocation(name); err == nil && name != "" {
		return zone
	}
	// The linux builds cannot, so they take today's offset from date.
	offset, _ := outputOf(context.Background(), s, "date", "+%z")
	if t, err := time.Parse("-0700", offset); err == nil {
		_, seconds := t.Zone()
		return time.FixedZone(offset, seconds)
	}
	return time.Local
}
