package machine

import (
	"time"

	"golang.org/x/sys/unix"
)

// Birth returns when a file was made, or the zero time if its file system doesn't say. It follows no link.
func Birth(path string) time.Time {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return time.Time{}
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}
