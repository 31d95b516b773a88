package machine

import (
	"encoding/binary"
	"math"
	"runtime"

	"golang.org/x/sys/unix"
)

// IdleMeter measures how many cores have nothing to do. Its zero value is ready to use.
type IdleMeter struct{}

// Read goes by the last minute's load, since the finer figures need cgo.
func (*IdleMeter) Read() (cores float64, known bool) {
	load, _ := unix.SysctlRaw("vm.loadavg") // three averages, padding and their scale
	if len(load) < 24 {
		return 0, false
	}
	busy := float64(binary.NativeEndian.Uint32(load)) / float64(binary.NativeEndian.Uint64(load[16:]))
	return max(0, float64(runtime.NumCPU())-busy), true
}

// AvailableMemory returns the bytes that new work can have without swapping.
func AvailableMemory() int64 {
	total, _ := unix.SysctlUint64("hw.memsize")
	percent, err := unix.SysctlUint32("kern.memorystatus_level")
	if err != nil || total == 0 {
		return math.MaxInt64
	}
	return int64(total / 100 * uint64(percent))
}
