package startup

import (
	"errors"
	"os"
	"path/filepath"
)

// fishConfigHome is XDG_CONFIG_HOME for the start of fish. Its fish directory mirrors the user's.
const fishConfigHome = "config"

func (s *scan) writeFishConfig() error {
	theirs, mirror := s.fishDir(), filepath.Join(fishConfigHome, "fish")
	if err := os.RemoveAll(filepath.Join(s.dir, mirror)); err != nil || !s.guards(fish) {
		return err
	}
	first := `set -gx XDG_CONFIG_HOME $SLUICE_USERS_XDG_CONFIG_HOME
set -e SLUICE_USERS_XDG_CONFIG_HOME
test -n "$XDG_CONFIG_HOME"; or set -e XDG_CONFIG_HOME
`
	for _, f := range s.hiddenSystemFiles("fish/config.fish") {
		first += "source " + quoteForFish(s.copyOf(f)) + "\n"
	}
	config := quoteForFish(filepath.Join(theirs, "config.fish"))
	last := "test -f " + config + "; and source (" + quoteForFish(filepath.Join(s.dir, locateScript)) + " " + config + ")\n" + s.ask(quoteForFish) + " " + askAfter + " fish $fish_pid </dev/null | source\n"
	err := errors.Join(s.write(filepath.Join(mirror, "conf.d", "0-0-sluice.fish"), first), s.write(filepath.Join(mirror, "config.fish"), last))
	for _, f := range s.roles[fish] {
		for _, name := range f.names {
			// A file in the user's conf.d takes the place of the system's of that name.
			switch dir, base := filepath.Dir(name), filepath.Base(name); {
			case !f.hidden:
			case filepath.Base(dir) == "conf.d":
				err = errors.Join(err, s.write(filepath.Join(mirror, "conf.d", base), f.withoutSecrets(s.dir)))
			case base == "fish_variables":
				err = errors.Join(err, s.write(filepath.Join(mirror, base), f.withoutSecrets(s.dir)))
			}
		}
	}
	mirror = filepath.Join(s.dir, mirror)
	return errors.Join(err, linkEntries(theirs, mirror), linkEntries(filepath.Join(theirs, "conf.d"), filepath.Join(mirror, "conf.d")))
}
