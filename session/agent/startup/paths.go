package startup

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// variables has the words that each variable may stand for, since a file may set it in any branch.
type variables map[string][]string

// workingDir is the entry for the directory in which a relative path starts, if that is known.
const workingDir = "."

// mostValues bounds the values of a variable, and the variables in a word.
const mostValues = 4

func variablesOf(env []string) variables {
	v := variables{}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); value != "" {
			v[name] = []string{value}
		}
	}
	return v
}

// ownDirectory matches the ways in which a file names the directory that it is in.
var ownDirectory = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(0|\$\{\(%\):-%[xN]\})(:[aAP])?:h\}|\$\{(0|BASH_SOURCE(\[0\])?)%/\*\}|` +
		`\$\(.*dirname .*(BASH_SOURCE|\$0).*\)|\(status dirname\)|\(dirname \(status [^)]*\)\)`)
})

func namesOwnDirectory(word string) bool {
	return (strings.Contains(word, "dirname") || strings.Contains(word, ":h}") || strings.Contains(word, "%/*}")) && ownDirectory().MatchString(word)
}

// files returns what a word may name. known is false if that can't be worked out.
func (v variables) files(word string) (paths []string, known bool) {
	patterns := v.expand(word, nil)
	for _, pattern := range patterns {
		if dir := v[workingDir]; !filepath.IsAbs(pattern) && dir == nil {
			continue
		} else if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(dir[0], pattern)
		}
		if at := strings.LastIndexByte(pattern, '('); at > 0 && strings.HasSuffix(pattern, ")") {
			pattern = pattern[:at] // zsh's qualifiers
		}
		matches, _ := filepath.Glob(pattern)
		paths, known = append(paths, matches...), true
	}
	return paths, known
}

// asPattern takes out quotes, and follows ** two directories down.
var asPattern = strings.NewReplacer(`"`, "", "'", "", `\`, "", "**/", "{,*/,*/*/}")

// expand replaces the tilde, variables and braces. within lists the variables of whose value the word is a part.
func (v variables) expand(word string, within []string) (patterns []string) {
	word = asPattern.Replace(word)
	if word == "~" || strings.HasPrefix(word, "~/") {
		word = "${HOME}" + word[1:]
	}
	at := strings.IndexAny(word, "${`")
	if at < 0 {
		return []string{word}
	}
	var heads []string
	end := at + 1 + nameLength(word[at+1:])
	switch rest := word[at:]; {
	case len(within) > 2*mostValues:
	case rest[0] == '{':
		end = closing(word, at) + 1
		for choice := range strings.SplitSeq(word[at+1:end-1], ",") {
			heads = append(heads, v.expand(choice, append(slices.Clip(within), ""))...)
		}
	case strings.HasPrefix(rest, "${"):
		end = closing(word, at+1) + 1
		inner := word[at+2 : end-1]
		name := inner[:nameLength(inner)]
		operator := strings.TrimPrefix(inner[len(name):], ":")
		if hasDefault := strings.IndexAny(operator, "-=") == 0; hasDefault || operator == "" {
			if heads = v.values(name, within); hasDefault {
				heads = append(heads, v.expand(operator[1:], within)...)
			}
		}
	case rest[0] == '$':
		heads = v.values(word[at+1:end], within)
	}
	if len(heads) == 0 {
		return nil
	}
	for _, tail := range v.expand("."+word[min(end, len(word)):], within) { // the dot keeps a tilde from being expanded
		for _, head := range heads {
			if pattern := word[:at] + head + tail[1:]; len(patterns) < 256 && !slices.Contains(patterns, pattern) {
				patterns = append(patterns, pattern)
			}
		}
	}
	return patterns
}

func (v variables) values(name string, within []string) (patterns []string) {
	if slices.Contains(within, name) {
		return nil
	}
	for _, word := range v[name] {
		patterns = append(patterns, v.expand(word, append(slices.Clip(within), name))...)
	}
	return patterns
}

func resolve(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}
