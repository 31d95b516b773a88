package startup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// copiesDir has each copy under its original's whole path.
const copiesDir = "copies"

func (s *scan) copyOf(f *file) string { return filepath.Join(s.dir, copiesDir, f.path) }

func (s *scan) writeCopies() error {
	// A link from an earlier time could lead a write to the user's own directory.
	err := os.RemoveAll(filepath.Join(s.dir, copiesDir))
	var findOwnDir []string
	for _, f := range s.files {
		if f.hidden && err == nil {
			err = s.write(filepath.Join(copiesDir, f.path), f.withoutSecrets(s.dir))
			if namesOwnDirectory(f.text) {
				findOwnDir = append(findOwnDir, filepath.Dir(f.path))
			}
		}
	}
	// A file that looks beside itself finds what is beside the original, and so on up for its "../bin".
	for _, dir := range findOwnDir {
		for _, dir := range []string{dir, filepath.Dir(dir)} {
			err = errors.Join(err, linkEntries(dir, filepath.Join(s.dir, copiesDir, dir)))
		}
	}
	return err
}

// linkEntries links to each entry of a directory that its mirror lacks.
func linkEntries(dir, mirror string) error {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasSuffix(name, compiledSuffix) {
			if err := os.Symlink(filepath.Join(dir, name), filepath.Join(mirror, name)); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

// withoutSecrets returns the copy's text. It is empty if the removals would leave it invalid. dir holds the copies and scripts.
func (f *file) withoutSecrets(dir string) string {
	edits, locator := slices.Clone(f.removals), filepath.Join(dir, locateScript)
	for _, source := range f.sources {
		if !source.target.hidden {
			continue
		}
		located := `"$(set -- ` + source.word.of(f.text) + `; . "` + inDoubleQuotes(locator) + `")"` // it may stand in single quotes
		if filepath.Ext(f.path) == ".fish" {
			located = "(" + quoteForFish(locator) + " " + source.word.of(f.text) + ")"
		} else if !strings.ContainsAny(strings.Replace(source.word.of(f.text), "$HOME/", "", 1), "$`*?[{(") {
			// It can name no other file, so the shell is spared a fork.
			located = `"` + inDoubleQuotes(filepath.Join(dir, copiesDir, source.target.path)) + `"`
		}
		edits = append(edits, edit{source.word, located})
	}
	if text := applyEdits(f.text, edits); filepath.Ext(f.path) == ".fish" || parse(text) != nil || parse(f.text) == nil {
		return text
	}
	return ""
}

func parse(script string) *syntax.File {
	for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangZsh} {
		if file, err := syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(script), ""); err == nil {
			return file
		}
	}
	return nil
}
