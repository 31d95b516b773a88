// Package startup keeps the secrets in the user's shell start-up files from a command that runs without credentials.
//
// A file that holds a secret, or computes one in a trial, is hidden. Shells are led to a copy without the written secrets, and
// lose the computed ones once they have read it. The supervisor prepares this with a Guard, and a command applies the Plan.
package startup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Guard keeps a directory of copies and scripts in step with the user's files. Set its exported fields before it is shared.
type Guard struct {
	Dir    string
	System string // the directory of the system's files, /etc
	Env    []string
	// Withholds reports whether a command goes without a variable.
	Withholds func(name, value string) bool
	// Logins are shell patterns, one of which matches any value for which a variable with a harmless name is withheld.
	Logins []string
	// Ask is a command line that prints Plan.Answer for the arguments that follow it.
	Ask []string
	// Try runs a program confined as a command is, under the plan in TrialDir, and returns its output. If it is nil, no file is tried.
	Try func(argv []string) string

	mu      sync.Mutex
	read    map[string]remembered // by path
	written string                // describes the files from which Dir was made
}

// Plan is what a command has to know of the start-up files. It is empty if none of them can give a shell a secret.
type Plan struct {
	// Hidden lists the files that the command must not read.
	Hidden []string `json:"hidden,omitempty"`
	// Guarded lists the files that it may source only through our script.
	Guarded []string `json:"guarded,omitempty"`
	// Emptied names the variables that have lost their values in the copies, or that a trial found to be secrets.
	Emptied []string `json:"emptied,omitempty"`
	// Roles says in which of its files a shell may find a secret.
	Roles []role `json:"roles,omitempty"`

	dir string
}

const planFile = "plan.json"

// Load reads the plan that a Guard has left in its directory.
func Load(dir string) (Plan, error) {
	p := Plan{dir: dir}
	data, err := os.ReadFile(filepath.Join(dir, planFile))
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err != nil {
		return p, err
	}
	return p, json.Unmarshal(data, &p)
}

func (p Plan) guards(roles ...role) bool {
	return slices.ContainsFunc(roles, func(r role) bool { return slices.Contains(p.Roles, r) })
}

// Refresh reads the files that have changed since its last call. Only if one has does it try them, and write.
// If ctx ends during the trials it writes no more, since Dir may by then be gone, or belong to the next run.
func (g *Guard) Refresh(ctx context.Context) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.scan(filepath.Join(g.Dir, TrialDir))
	var found strings.Builder
	for _, f := range s.files {
		fmt.Fprintf(&found, "%p %q %t %t\n", f.content, f.names, f.hidden, f.opaque)
	}
	fmt.Fprintf(&found, "%q", s.secretFiles)
	if found.String() == g.written || g.written == "" && !slices.ContainsFunc(s.files, (*file).guarded) {
		return nil
	}
	err := errors.Join(s.writeCopies(), s.writeLocator(), s.writePlan())
	if err == nil && g.Try != nil {
		s.tryFiles()
		err = ctx.Err()
	}
	if err == nil {
		s.dir = g.Dir
		err = errors.Join(s.writeCopies(), s.writeLocator(), s.writeScripts(), s.writeFishConfig())
	}
	if err == nil {
		err = s.writePlan()
	}
	if err != nil {
		return fmt.Errorf("copying your shell's start-up files without their secrets: %w", err)
	}
	g.written = found.String()
	return nil
}

func (s *scan) writePlan() error {
	data, err := json.Marshal(s.plan())
	return errors.Join(err, s.write(planFile, string(data)))
}

func (s *scan) plan() Plan {
	p := Plan{dir: s.dir, Hidden: slices.Clone(s.secretFiles), Emptied: slices.Clone(s.computedSecrets)}
	for _, f := range s.files {
		if f.guarded() {
			p.Guarded = append(p.Guarded, f.path)
		}
		if f.hidden {
			p.Hidden, p.Emptied = append(p.Hidden, f.path), append(p.Emptied, f.secrets...)
			for _, name := range f.names {
				p.Hidden = append(p.Hidden, name+compiledSuffix)
			}
		}
	}
	p.Emptied = slices.Compact(slices.Sorted(slices.Values(p.Emptied)))
	for _, standard := range standardFiles {
		if s.guards(standard.role) {
			p.Roles = append(p.Roles, standard.role)
		}
	}
	return p
}

// compiledSuffix ends the name of a file that zsh has compiled.
const compiledSuffix = ".zwc"

// write replaces a file whole, since a running command may be reading it. It doesn't sync: each run makes the files anew.
func (s *scan) write(name, text string) error {
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp := filepath.Join(s.dir, "new")
	if err := os.WriteFile(temp, []byte(text), 0o700); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

func (g *Guard) fishDir() string {
	v := variablesOf(g.Env)
	return filepath.Join(slices.Concat(v["XDG_CONFIG_HOME"], v.expand("~/.config", nil), []string{""})[0], "fish")
}
