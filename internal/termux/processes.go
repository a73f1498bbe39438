package termux

import (
	"context"
	"strconv"

	"termux-mcp/internal/base/proc"
)

// ProcessLimit is how many processes all apps together may start from Android 12 on. Above it, the oldest are killed.
const ProcessLimit = 32

// NearProcessLimit reports whether one more pipeline could take n processes over the limit.
func NearProcessLimit(n int) bool { return n >= ProcessLimit-4 }

// LimitsProcesses reports whether ProcessLimit applies, as far as an app can see.
func LimitsProcesses(ctx context.Context, s proc.Spawner) bool {
	const android12 = 31
	level, _ := strconv.Atoi(Property(ctx, s, "ro.build.version.sdk")) // 0 is unknown
	return level >= android12 && !ProcessLimitIsOff(ctx, s)
}

// ProcessLimitIsOff reads the switch in Developer options. What adb sets is hidden from apps.
func ProcessLimitIsOff(ctx context.Context, s proc.Spawner) bool {
	return Property(ctx, s, "persist.sys.fflag.override.settings_enable_monitor_phantom_procs") == "false"
}
