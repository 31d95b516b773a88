package brief

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sluice/fault"
	"sluice/plain"
	"sluice/plan"
)

// Threshold is the most text of one kind that is quoted. Past it, files are named by path.
const Threshold = 24 << 10

// File is a file that an agent should know.
type File struct {
	Path   string `json:"path"`
	Text   string `json:"text,omitempty"`
	ByPath bool   `json:"by_path,omitempty"` // named, not quoted
}

// NewFile quotes data, or names its path if it is not text.
func NewFile(path string, data []byte) File {
	if text, badLine := plain.Decode(data); badLine == 0 {
		return File{Path: path, Text: text}
	}
	return File{Path: path, ByPath: true}
}

// ReadContext reads the plan's context files. Call it once for all tasks.
func ReadContext(p *plan.Plan) ([]File, error) {
	var files []File
	total := 0
	for _, name := range p.Context {
		// The threshold counts text, which a file may hold in several times the bytes.
		data, err := plain.ReadFile(p.Locate(name), 4*Threshold, 0)
		text, badLine := plain.Decode(data)
		switch {
		case errors.Is(err, plain.ErrTooBig):
			total += Threshold + 1
		case err != nil:
			return nil, fault.Misuse("the context file %s %w.", plain.Line(name), err)
		case badLine > 0:
			return nil, fault.Misuse("%s:%d: this line of a context file is not UTF-8 text. Save the file as UTF-8.", plain.Line(name), badLine)
		}
		text = strings.TrimLeft(strings.TrimRight(text, " \t\n"), "\n")
		if total += len(text); total > Threshold {
			return byPath(p.Context), nil
		}
		files = append(files, File{Path: name, Text: text})
	}
	return files, nil
}

func byPath(names []string) []File {
	files := make([]File, len(names))
	for i, name := range names {
		files[i] = File{Path: name, ByPath: true}
	}
	return files
}

// ReadReports reads what a task left in its outbox for later tasks: every
// Markdown or text file but its handoff.
func ReadReports(outbox string) []File {
	entries, _ := os.ReadDir(outbox) // no outbox, no reports
	var files []File
	room := Threshold
	for _, entry := range entries {
		name := entry.Name()
		if !entry.Type().IsRegular() || !slices.Contains([]string{".md", ".txt"}, filepath.Ext(name)) ||
			strings.HasPrefix(strings.ToLower(name), "handoff") || len(files) == maxReports {
			continue
		}
		file := File{Path: filepath.Join(outbox, name), ByPath: true}
		if data, err := plain.ReadFile(file.Path, room, syscall.O_NOFOLLOW); err == nil {
			file, room = NewFile(file.Path, data), room-len(data)
		}
		files = append(files, file)
	}
	return files
}

const maxReports = 20
