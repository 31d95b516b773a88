package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the release build.
var release = "dev"

// version names the release and the commit that the go command stamped in.
func version() string {
	commit, modified := "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = fmt.Sprintf("%.12s", setting.Value)
			case setting.Key == "vcs.modified" && setting.Value == "true":
				modified = ", modified"
			}
		}
	}
	return fmt.Sprintf("%s (commit %s%s, %s/%s)", release, commit, modified, runtime.GOOS, runtime.GOARCH)
}
