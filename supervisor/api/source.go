package api

import (
	"fmt"
	"strconv"
	"strings"

	"sluice/fault"
	"sluice/plain"
	"sluice/supervisor/fleet"
)

// Found is what a preview has looked up for a new task.
type Found struct {
	Source fleet.Source `json:"source"`
	Fork   string       `json:"fork,omitempty"` // somebody else's repository that its code comes from
	Notes  []string     `json:"notes,omitempty"`
}

// ParseNumber reads the number of an issue or a pull request, as people write it: 12, #12 or !12.
func ParseNumber(text string) (int, error) {
	n, err := strconv.Atoi(strings.TrimLeft(text, "#!"))
	if err != nil || n <= 0 {
		return 0, fault.Misuse("%.60q is not the number of an issue or a pull request, such as 12", text)
	}
	return n, nil
}

// LeftOutText says which of the user's edits a task that has just started lacks, or nothing.
func (t Task) LeftOutText() string {
	if len(t.LeftOut) == 0 {
		return ""
	}
	files := t.LeftOut[0]
	if more := len(t.LeftOut) - 1; more > 0 {
		files += " and " + plain.Count(more, "more file")
	}
	return fmt.Sprintf("A task starts from commits, so it lacks your uncommitted changes to %s.", plain.Line(files))
}
