package ownership

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Limits on one pattern.
const (
	MaxLength       = 4096 // bytes
	MaxAlternatives = 256  // after its braces are expanded
	MaxWildcards    = 16   // in one alternative
)

// special is every character that a backslash may stand before.
const special = `\*?{},![]`

// glob is one alternative of a pattern: anchored, with no braces left. It
// matches the paths that it names and everything under them.
type glob struct {
	segments  []string // none: the whole tree
	directory bool     // written with a trailing slash or star
	literal   string   // the one path that it names, if it has no wildcard
	subtree   string   // otherwise, its form for doublestar
}

// Validate says what is wrong with a pattern, if anything.
func Validate(pattern string) error {
	_, err := Size(pattern)
	return err
}

// Size counts a pattern's alternatives once its braces are expanded.
func Size(pattern string) (int, error) {
	globs, err := parse(pattern)
	if err != nil {
		return 0, fmt.Errorf("the pattern %.80q %w", pattern, err)
	}
	return len(globs), nil
}

// Literal returns the pattern that names path, whatever characters it holds.
func Literal(path string) string {
	var out strings.Builder
	for i := range len(path) {
		if strings.IndexByte(`\*?{}`, path[i]) >= 0 || i == 0 && path[i] == '!' {
			out.WriteByte('\\')
		}
		out.WriteByte(path[i])
	}
	return out.String()
}

// Match reports whether any pattern covers path. An invalid one covers nothing.
func Match(patterns []string, path string) bool { return compile(patterns).match(path) }

// Matcher is Match for many paths.
func Matcher(patterns []string) func(path string) bool { return compile(patterns).match }

func parse(pattern string) ([]glob, error) {
	switch {
	case strings.TrimSpace(pattern) == "":
		return nil, errors.New(`is empty; write "**" for everything`)
	case len(pattern) > MaxLength:
		return nil, fmt.Errorf("is past the limit of %d bytes", MaxLength)
	case pattern[0] == '!':
		return nil, errors.New("starts with !, but patterns have no negation; list it under except")
	}
	for i := 0; i < len(pattern); i++ {
		if pattern[i] != '\\' {
			continue
		}
		if i++; i == len(pattern) || strings.IndexByte(special, pattern[i]) < 0 {
			return nil, errors.New("has a stray backslash; separate directories with /")
		}
	}
	var globs []glob
	made := 0
	for pending := []string{pattern}; len(pending) > 0; {
		text := pending[len(pending)-1]
		choices, err := expandFirst(text)
		if err != nil {
			return nil, err
		}
		pending = append(pending[:len(pending)-1], choices...)
		if made += max(len(choices)-1, 0); made >= MaxAlternatives {
			return nil, errTooMany()
		}
		if choices == nil {
			g, err := anchor(text)
			if err != nil {
				return nil, err
			}
			globs = append(globs, g)
		}
	}
	slices.Reverse(globs)
	return globs, nil
}

func errTooMany() error {
	return fmt.Errorf("expands past the limit of %d alternatives; use a wildcard", MaxAlternatives)
}

// expandFirst expands the first pair of braces. It returns nil if there is none.
func expandFirst(text string) ([]string, error) {
	var cuts []int
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			if cuts = append(cuts, i); len(cuts) > MaxAlternatives {
				return nil, errTooMany()
			}
		case c == '}' && depth == 0:
			return nil, errors.New(`has a } with no {; write \} for the character`)
		case c == '}':
			if depth--; depth > 0 {
				continue
			}
			if len(cuts) == 1 {
				// As in the shell, {name} is no choice: templates have such directories.
				return []string{text[:cuts[0]] + `\{` + text[cuts[0]+1:i] + `\}` + text[i+1:]}, nil
			}
			cuts = append(cuts, i)
			choices := make([]string, len(cuts)-1)
			for n := range choices {
				choices[n] = text[:cuts[0]] + text[cuts[n]+1:cuts[n+1]] + text[i+1:]
			}
			return choices, nil
		}
	}
	if depth > 0 {
		return nil, errors.New(`has a { with no }; write \{ for the character`)
	}
	return nil, nil
}

func anchor(text string) (glob, error) {
	if text == "" {
		return glob{}, errors.New("has an empty alternative")
	}
	g := glob{directory: strings.HasSuffix(text, "/")}
	for segment := range strings.SplitSeq(text, "/") {
		if segment == ".." {
			return g, errors.New(`holds "..", but patterns start at the repository's root`)
		}
		if segment != "" && segment != "." {
			g.segments = append(g.segments, segment)
		}
	}
	if n := len(g.segments); n > 0 && (g.segments[n-1] == "**" || g.segments[n-1] == "*" && !g.directory) {
		g.segments, g.directory = g.segments[:n-1], true
	}
	var literal, escaped strings.Builder
	wildcards := 0
	joined := strings.Join(g.segments, "/")
	for i := 0; i < len(joined); i++ {
		switch joined[i] {
		case '*', '?':
			wildcards++
		case '\\':
			i++
			fallthrough
		case '[', ']':
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(joined[i])
		literal.WriteByte(joined[i])
	}
	switch {
	case wildcards > MaxWildcards:
		return g, fmt.Errorf("is past the limit of %d wildcards", MaxWildcards)
	case wildcards == 0:
		g.literal = literal.String()
	case strings.Contains(text, "/"):
		g.subtree = escaped.String()
	default:
		g.segments = append([]string{"**"}, g.segments...)
		g.subtree = "**/" + escaped.String()
	}
	return g, nil
}

// set is a list of patterns, ready for matching.
type set struct {
	globs    []glob
	literals map[string]bool
	wild     []glob
}

func compile(patterns []string) set {
	s := set{literals: map[string]bool{}}
	for _, pattern := range patterns {
		globs, _ := parse(pattern)
		for _, g := range globs {
			s.globs = append(s.globs, g)
			if g.subtree == "" {
				s.literals[g.literal] = true
			} else {
				s.wild = append(s.wild, g)
			}
		}
	}
	return s
}

// match tries the path and then each directory above it.
func (s set) match(path string) bool {
	if len(s.globs) == 0 {
		return false
	}
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if s.literals[path[:end]] {
			return true
		}
		for _, g := range s.wild {
			// "packages/*/" names directories, not the files beside them.
			if (end < len(path) || !g.directory) && doublestar.MatchUnvalidated(g.subtree, path[:end]) {
				return true
			}
		}
	}
	return s.literals[""]
}

// Anchors returns, for each of a pattern's alternatives, the file or directory
// that it names before any wildcard.
func Anchors(pattern string) []string {
	globs, _ := parse(pattern)
	anchors := make([]string, len(globs))
	for i, g := range globs {
		anchors[i] = g.literal
		if wild := slices.IndexFunc(g.segments, func(s string) bool { return strings.ContainsAny(s, `*?\`) }); g.subtree != "" {
			anchors[i] = strings.Join(g.segments[:wild], "/")
		}
	}
	return anchors
}
