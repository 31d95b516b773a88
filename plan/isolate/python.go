package isolate

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// An editable install is recorded in the interpreter's own directories, where
// no variable reaches it. Python imports this module at every start.
//
//go:embed sitecustomize.py
var pythonStartup string

// writePythonStartup returns the directory to put first on PYTHONPATH.
func (w Worktree) writePythonStartup() (string, error) {
	places, err := json.Marshal(append([]string{resolve(w.Dir)}, w.Others...))
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("%s\n\n_start(*%s)\n", pythonStartup, places)
	file := filepath.Join(w.Storage, "python", shortHash(text), "sitecustomize.py")
	if exists(file) {
		return filepath.Dir(file), nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", err
	}
	return filepath.Dir(file), renameio.WriteFile(file, []byte(text), 0o600)
}
