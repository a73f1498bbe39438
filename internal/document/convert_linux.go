package document

import "golang.org/x/sys/unix"

// inputPath is a converter's standard input, as a file that it can open and seek in. Android may lack /dev/stdin.
const inputPath = "/proc/self/fd/0"

// limitResources has the kernel stop a converter, even if we are killed first.
func limitResources(pid int, fileBytes int64) {
	const cpuSeconds = 300
	for resource, most := range map[int]uint64{
		// RLIMIT_AS would not do, as Android's allocator reserves gigabytes that it never uses.
		unix.RLIMIT_DATA: maxConverterMemory, unix.RLIMIT_FSIZE: uint64(fileBytes), unix.RLIMIT_CPU: cpuSeconds, unix.RLIMIT_CORE: 0,
	} {
		_ = unix.Prlimit(pid, resource, &unix.Rlimit{Cur: most, Max: most}, nil) // It may have ended, or have a lower limit.
	}
}
