// Package ecosystem knows where Go, Node, Python, Cargo and make projects
// define their checks and their dependencies. It reads trees and runs nothing.
package ecosystem

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
)

// Tree is a set of files.
type Tree struct {
	IDs  map[string]string // by path; equal for equal content
	Read func(id string) string
}

func (t Tree) has(file string) bool { return t.IDs[file] != "" }

// holds reports whether there is a file or a directory at a path.
func (t Tree) holds(name string) bool { return t.has(name) || t.hasUnder(name) }

func (t Tree) hasUnder(dir string) bool {
	dir += "/"
	for file := range t.IDs {
		if strings.HasPrefix(file, dir) {
			return true
		}
	}
	return false
}

// text is empty for a file that is missing.
func (t Tree) text(file string) string {
	if !t.has(file) {
		return ""
	}
	return t.Read(t.IDs[file])
}

func (t Tree) paths() iter.Seq[string] { return maps.Keys(t.IDs) }

// named lists, in order, the files whose names match one of the patterns.
func (t Tree) named(patterns ...string) (found []string) {
	for file := range t.IDs {
		if matchesAny(patterns, path.Base(file)) {
			found = append(found, file)
		}
	}
	slices.Sort(found)
	return found
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.ContainsAny(pattern, "*?[") {
			return pattern == name
		}
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func oneOf(word, list string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(" "+list+" ", " "+word+" ")
}

const bom = "\ufeff"
