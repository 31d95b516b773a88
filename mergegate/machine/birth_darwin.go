package machine

import (
	"time"

	"golang.org/x/sys/unix"
)

// Birth returns when a file was made, or the zero time if there is none. It follows no link.
func Birth(path string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Btim.Unix())
}
