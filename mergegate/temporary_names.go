package mergegate

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/sys/unix"

	"sluice/session/holder"
)

// A name that a program makes up is one that no other run will have. A fixed name is made of words, or is written down.

// namesSearched bounds the searches of a worktree for which one execution waits.
const namesSearched = 8

// plainWord matches a part of a name that a person may have chosen.
var plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.{1,5}|[A-Z]?[a-z]+\d{0,4})$`) })

// generatedNames matches Python's, and those with a long number, as Go's, Java's and a time have.
var generatedNames = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(tmp|sem\.mp-)[a-z0-9_]{8}\b|\d{9}`) })

// makesTemporary reports a new name that was made up for this run.
func (e *execution) makesTemporary(change holder.Change) bool {
	name := filepath.Base(change.File)
	if change.Use&holder.Makes == 0 {
		return false
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	odd := slices.IndexFunc(words, func(word string) bool { return !plainWord().MatchString(word) })
	inTemporary := slices.ContainsFunc(e.site.files.temporary, func(dir string) bool { return strings.HasPrefix(change.File, dir+"/") })
	switch {
	case change.Private && odd >= 0 || generatedNames().MatchString(name) || e.namesProcess(name):
		return true
	case change.Private:
		return !e.isWritten(name)
	}
	// The next tree in the worktree has the same ports.
	return odd >= 0 && inTemporary && !e.site.hasOwnName(name) && !e.isWritten(words[odd])
}

func (e *execution) namesProcess(name string) bool {
	numbers := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsDigit(r) })
	return slices.ContainsFunc(numbers, func(number string) bool {
		pid, _ := strconv.ParseInt(number, 10, 32)
		session, _ := unix.Getsid(int(pid))
		return session == e.tree.Pid()
	})
}

// isWritten looks in the command, its variables, the tracked files and the .env files.
func (e *execution) isWritten(text string) bool {
	if strings.Contains(e.site.text, text) {
		return true
	} else if e.effects.searches++; e.effects.searches > namesSearched {
		return false
	}
	found, err := e.site.scratch.Grep(context.Background(), regexp.QuoteMeta(text))
	return err != nil || strings.Contains(found, text)
}
