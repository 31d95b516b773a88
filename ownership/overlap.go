package ownership

import (
	"path"
	"slices"
	"strings"
)

// candidates bounds the witnesses tried for one pair of patterns.
const candidates = 64

// Area is a map prepared for many calls of Overlap.
type Area struct{ area }

// Neutral is what no task owns, whatever its map says.
type Neutral struct {
	paths  set
	isFile func(string) bool
}

// Area prepares the map.
func (m Map) Area() Area { return Area{m.compile()} }

// NewNeutral takes the shared and protected patterns. isFile tells which paths
// are files today, since nothing can lie under those.
func NewNeutral(patterns []string, isFile func(path string) bool) Neutral {
	return Neutral{compile(patterns), isFile}
}

// Overlap returns a path that both areas would own, if there is one.
func Overlap(a, b Area, neutral Neutral) (witness string, found bool) {
	for _, x := range a.owns.globs {
		for _, y := range b.owns.globs {
			for _, w := range meet(x, y) {
				if a.holds(w) && b.holds(w) && !neutral.holds(w) {
					return w, true
				}
			}
		}
	}
	return "", false
}

func (n Neutral) holds(witness string) bool {
	for dir := path.Dir(witness); dir != "." && dir != "/" && n.isFile != nil; dir = path.Dir(dir) {
		if n.isFile(dir) {
			return true
		}
	}
	return n.paths.match(witness)
}

// looksLikeFile keeps "main.go" and "*.md" from meeting at "main.go/x.md".
func (g glob) looksLikeFile() bool {
	return !g.folder && len(g.segments) > 0 && strings.LastIndexByte(g.segments[len(g.segments)-1], '.') > 0
}

// meet lists paths that both globs match, one or two for each way of lining
// them up. Wildcards are filled with names that an exception is unlikely to
// single out.
func meet(x, y glob) []string {
	if len(x.segments) > 0 && len(y.segments) > 0 && apart(x.segments[0], y.segments[0]) {
		return nil
	}
	var walk func(i, j int) []string
	walk = memoise(func(i, j int) []string {
		a, b := x.segments[i:], y.segments[j:]
		switch {
		case len(a) == 0 && len(b) == 0:
			if (x.folder || y.folder) && !x.looksLikeFile() && !y.looksLikeFile() {
				return []string{"/file", "/any/zq", ""}
			}
			return []string{"", "/file", "/any/zq"}
		case len(a) == 0 && !y.opens(x), len(b) == 0 && !x.opens(y):
			return nil
		}
		// A glob that has run out goes on as **, for it covers its subtree.
		left, right, nextI, nextJ := "**", "**", i, j
		if len(a) > 0 {
			left, nextI = a[0], i+1
		}
		if len(b) > 0 {
			right, nextJ = b[0], j+1
		}
		var found []string
		if left == "**" && nextI > i {
			found = append(found, walk(nextI, j)...)
		}
		if right == "**" && nextJ > j {
			found = append(found, walk(i, nextJ)...)
		}
		switch {
		case left == "**" && right == "**":
			return append(found, join([]string{"any"}, found, "/")...)
		case left == "**":
			return append(found, join(meetNames("*", right), walk(i, nextJ), "/")...)
		case right == "**":
			return append(found, join(meetNames(left, "*"), walk(nextI, j), "/")...)
		}
		if names := meetNames(left, right); len(names) > 0 {
			return join(names, walk(nextI, nextJ), "/")
		}
		return nil
	})
	var paths []string
	for _, p := range walk(0, 0) {
		if p != "" {
			paths = append(paths, p[1:])
		}
	}
	return paths
}

// opens reports whether g may go on under what other names: that is no file
// by its looks, or g spells it out as a folder.
func (g glob) opens(other glob) bool {
	return !other.looksLikeFile() || slices.ContainsFunc(g.segments, func(segment string) bool {
		return !strings.ContainsAny(segment, "*?") && len(meetNames(segment, other.segments[len(other.segments)-1])) > 0
	})
}

func apart(a, b string) bool {
	return a != b && !strings.ContainsAny(a, `*?\`) && !strings.ContainsAny(b, `*?\`)
}

// The wildcards, among a name's runes.
const (
	star rune = -1 - iota
	single
	end
)

func tokens(name string) []rune {
	var out []rune
	escaped := false
	for _, r := range name {
		switch {
		case escaped:
			out, escaped = append(out, r), false
		case r == '\\':
			escaped = true
		case r == '*':
			out = append(out, star)
		case r == '?':
			out = append(out, single)
		default:
			out = append(out, r)
		}
	}
	return append(out, end)
}

// meetNames is meet for one segment.
func meetNames(left, right string) []string {
	if apart(left, right) {
		return nil
	}
	a, b := tokens(left), tokens(right)
	var walk func(i, j int) []string
	walk = memoise(func(i, j int) []string {
		emit := func(r rune, i, j int) []string {
			switch r {
			case end:
				return nil
			case single:
				return join([]string{"x", "q"}, walk(i, j), "")
			}
			return join([]string{string(r)}, walk(i, j), "")
		}
		switch {
		case a[i] == star && b[j] == star:
			rest := slices.Concat(walk(i+1, j), walk(i, j+1))
			return append(join([]string{"file", "zq"}, rest, ""), rest...)
		case a[i] == star:
			return slices.Concat(walk(i+1, j), emit(b[j], i, j+1))
		case b[j] == star:
			return slices.Concat(walk(i, j+1), emit(a[i], i+1, j))
		case a[i] == end && b[j] == end:
			return []string{""}
		case a[i] == end || b[j] == end:
			return nil
		case a[i] == single:
			return emit(b[j], i+1, j+1)
		case b[j] == single || a[i] == b[j]:
			return emit(a[i], i+1, j+1)
		}
		return nil
	})
	return slices.DeleteFunc(walk(0, 0), func(name string) bool { return name == "" || name == "." || name == ".." })
}

func join(heads, tails []string, lead string) []string {
	var out []string
	for _, head := range heads {
		for _, tail := range tails {
			if len(out) == candidates {
				return out
			}
			out = append(out, lead+head+tail)
		}
	}
	return out
}

// memoise also drops repeats and caps each list, which keeps a walk polynomial.
func memoise(step func(i, j int) []string) func(i, j int) []string {
	known := map[[2]int][]string{}
	return func(i, j int) []string {
		found, ok := known[[2]int{i, j}]
		if !ok {
			for _, s := range step(i, j) {
				if len(found) < candidates && !slices.Contains(found, s) {
					found = append(found, s)
				}
			}
			known[[2]int{i, j}] = found
		}
		return found
	}
}
