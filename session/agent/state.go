package agent

import (
	"cmp"
	"path/filepath"
)

// stateful is a CLI that must write outside the worktree: its conversations, caches and login.
type stateful interface {
	stateDirs(env []string) []string
}

// StateDirs lists where the CLI keeps its own state. The sandbox leaves that writable.
func (c CLI) StateDirs(env []string) []string { return c.headless.stateDirs(env) }

func (claude) stateDirs(env []string) []string { return []string{claudeHome(env)} }
func (codex) stateDirs(env []string) []string  { return []string{codexHome(env)} }
func (gemini) stateDirs(env []string) []string { return []string{geminiHome(env)} }

func (opencode) stateDirs(env []string) (dirs []string) {
	for _, base := range [][2]string{{"DATA", ".local/share"}, {"STATE", ".local/state"}, {"CACHE", ".cache"}, {"CONFIG", ".config"}} {
		dirs = append(dirs, filepath.Join(cmp.Or(getenv(env, "XDG_"+base[0]+"_HOME"), filepath.Join(getenv(env, "HOME"), base[1])), "opencode"))
	}
	return dirs
}
