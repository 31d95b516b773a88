package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// Both are set by .ci/release. In a clone, the go command stamps the commit itself.
var release, commit string

func version() string {
	stamped, changes := "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				stamped = fmt.Sprintf("%.12s", setting.Value)
			case setting.Key == "vcs.modified" && setting.Value == "true":
				changes = "+changes"
			}
		}
	}
	return fmt.Sprintf("%s (commit %s, %s/%s)", cmp.Or(release, "dev"), cmp.Or(commit, stamped+changes), runtime.GOOS, runtime.GOARCH)
}
