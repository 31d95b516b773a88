package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/safe"
)

// Git doesn't write an unchanged blob again when the attributes or the settings that convert it have changed. So a
// scratch worktree records what its files were written under, and is emptied before a checkout under anything else.
const conversionName = private + "conversion"

// conversion is what decides the content of checked-out files, besides their blobs.
type conversion struct {
	Settings   string       // a digest
	Attributes string       // a digest of the attribute files
	Tree       OID          // one that has those files; it may have been pruned since
	Observed   observations `json:",omitempty"`

	filters []string // those that are configured and not pure
}

// keeps reports whether files that were written under last may stay, as far as is known before a checkout.
func (c conversion) keeps(last conversion) bool {
	return c.Settings == last.Settings && c.Attributes == last.Attributes
}

// conversions returns what the files were written under, and what those of tree would be now.
func (s *Scratch) conversions(ctx context.Context, tree OID) (last, next conversion, err error) {
	data, _ := os.ReadFile(s.tree.file(conversionName))
	_ = json.Unmarshal(data, &last) // without it, no file is trusted
	var reading safe.Group
	settings, settingsErr := checkoutSettings{}, errors.New("the settings were not read")
	reading.Go("reading the settings", func() { settings, settingsErr = readCheckoutSettings(ctx, s.git, s.tree.GitDir) })
	next = conversion{Attributes: last.Attributes, Tree: tree}
	if last.Tree != tree && (last.Tree == "" || !sameAttributes(ctx, s.git, last.Tree, tree)) {
		next.Attributes, err = attributesDigest(ctx, s.git, tree)
	}
	reading.Wait()
	next.Settings, next.filters = settings.conversion, settings.filters
	return last, next, errors.Join(err, settingsErr)
}

// attributesDigest reads the whole tree, so it is slower than sameAttributes.
func attributesDigest(ctx context.Context, git runner, tree OID) (string, error) {
	entries, err := git.records(ctx, "ls-tree", "-r", "-z", "--full-tree", string(tree))
	entries = slices.DeleteFunc(entries, func(entry string) bool {
		_, path, _ := strings.Cut(entry, "\t")
		return !isAttributeFile(path)
	})
	return digest([]byte(strings.Join(entries, "\x00"))), err
}

// hasStrayAttributes reports whether one of tree's directories has a .gitattributes in the worktree that tree lacks, or it can't tell.
func hasStrayAttributes(ctx context.Context, git runner, tree OID) bool {
	dirs, err := git.records(ctx, "ls-tree", "-r", "-d", "-z", "--name-only", "--full-tree", string(tree))
	var found []string
	for _, dir := range append(dirs, ".") {
		// One beside a .git is a submodule's.
		file := filepath.Join(dir, ".gitattributes")
		if exists(filepath.Join(git.dir, file)) && (dir == "." || !exists(filepath.Join(git.dir, dir, ".git"))) {
			found = append(found, file)
		}
	}
	if err != nil || len(found) == 0 {
		return err != nil
	}
	tracked, err := git.with("GIT_LITERAL_PATHSPECS=1").records(ctx,
		append([]string{"ls-tree", "-z", "--name-only", "--full-tree", string(tree), "--"}, found...)...)
	return err != nil || len(tracked) < len(found)
}

// Keeps reports whether a checkout of tree is sure to leave the untracked files in place.
func (s *Scratch) Keeps(ctx context.Context, tree OID) bool {
	var last, next conversion
	err := s.withUsersSettings(func() (err error) {
		last, next, err = s.conversions(ctx, tree)
		return err
	})
	return err == nil && next.keeps(last) && len(last.Observed) == 0 && !hasStrayAttributes(ctx, s.git, tree)
}

// settingsFiles are where a command such as "git lfs install --local" changes how files are converted.
var settingsFiles = []string{"config", "info/attributes"}

func (s *Scratch) readSettingsFiles() map[string]string {
	texts := map[string]string{}
	for _, name := range settingsFiles {
		data, _ := os.ReadFile(s.tree.file(name)) // one that is missing counts as empty
		texts[name] = string(data)
	}
	return texts
}

// withUsersSettings sets aside what setup has configured, since a new clone is checked out before its setup too.
func (s *Scratch) withUsersSettings(do func() error) error {
	own := s.readSettingsFiles()
	if maps.Equal(own, s.usersSettings) {
		return do()
	}
	err := writeFiles(s.tree.GitDir, s.usersSettings)
	if err == nil {
		err = do()
	}
	return errors.Join(err, writeFiles(s.tree.GitDir, own))
}

// writeSource writes the files of s.source, and first empties the worktree if any that would stay may be stale.
func (s *Scratch) writeSource(ctx context.Context) (err error) {
	if s.compared == s.source {
		return s.writeTree(ctx, s.git)
	}
	s.compared = ""
	defer func() {
		if err == nil {
			s.compared = s.source
		}
	}()
	last, next, err := s.conversions(ctx, s.source)
	if err != nil {
		return err
	}
	if next.keeps(last) {
		next.Observed = last.Observed
		// A checkout leaves stray files alone, so the search needn't delay it.
		var searching safe.Group
		strays := true
		searching.Go("finding attribute files", func() { strays = hasStrayAttributes(ctx, s.git, s.source) })
		err := s.writeUnder(ctx, next)
		if searching.Wait(); ctx.Err() != nil || !strays && !errors.Is(err, errStale) {
			return cmp.Or(ctx.Err(), err)
		}
	}
	if err := s.empty(); err != nil {
		return err
	}
	next.Observed = nil
	return s.writeUnder(ctx, next)
}

// writeUnder fails with errStale if what it observes differs from what c has.
func (s *Scratch) writeUnder(ctx context.Context, c conversion) error {
	// A filter's script may be in the tree, so the filters run once the other files are there.
	unfiltered := s.git
	for _, name := range c.filters {
		unfiltered = unfiltered.set("filter." + name + ".smudge=").set("filter." + name + ".process=").set("filter." + name + ".required=false")
	}
	if c.Observed == nil {
		c.Observed = observations{}
	}
	err := s.writeTree(ctx, unfiltered)
	if err == nil {
		err = c.Observed.refilter(ctx, s.git, c.filters)
	}
	if err == nil {
		err = c.Observed.submodules(ctx, s.repo, s.Dir)
	}
	if data, _ := json.Marshal(c); err == nil && string(data) != readLine(s.tree.file(conversionName)) {
		err = writeFile(s.tree.file(conversionName), data, 0o644)
	}
	return err
}

// empty deletes the untracked files too: they were made from the others, and git would read a .gitattributes among them.
func (s *Scratch) empty() error {
	s.Fresh = true
	err := errors.Join(removeAll(s.tree.file(conversionName)), removeAll(s.tree.file("index")), removeAll(s.tree.file("modules")))
	if err != nil {
		return err
	}
	// The trash needs a new directory, for which a full disk has no room.
	if removeAll(s.Dir) != nil {
		if _, err := s.repo.trash(s.Dir); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(s.Dir, 0o777); err != nil {
		return err
	}
	return link(s.Dir, s.tree.GitDir)
}
