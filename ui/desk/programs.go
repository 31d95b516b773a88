package desk

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// Editor opens the person's editor in dir, at a line of a file, or with no path
// on the folder.
func Editor(dir, path string, line int) tea.Cmd {
	return func() tea.Msg {
		editor := cmp.Or(strings.TrimSpace(os.Getenv("EDITOR")), strings.TrimSpace(os.Getenv("VISUAL")), "vi")
		// The variable is a command line, as for git. The path stays an argument,
		// and is absolute so that it can't pass for an option.
		cmd := exec.Command("/bin/sh", append([]string{"-c", editor + ` "$@"`, "sh"}, editorArguments(editor, dir, path, line)...)...)
		cmd.Dir = dir
		return Exec{cmd}
	}
}

func editorArguments(editor, dir, path string, line int) []string {
	if path == "" {
		return []string{dir}
	}
	path = filepath.Join(dir, path)
	switch filepath.Base(strings.Fields(editor)[0]) {
	case "code", "code-insiders", "codium", "cursor", "windsurf":
		return []string{"--goto", fmt.Sprintf("%s:%d", path, line)}
	case "subl", "zed", "hx":
		return []string{fmt.Sprintf("%s:%d", path, line)}
	}
	return []string{fmt.Sprintf("+%d", line), path}
}

// Shell opens the person's shell in dir.
func Shell(dir string) tea.Cmd {
	return func() tea.Msg {
		cmd := exec.Command(cmp.Or(os.Getenv("SHELL"), "/bin/sh"))
		cmd.Dir = dir
		return Exec{cmd}
	}
}
