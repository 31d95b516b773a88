package wrapper

import (
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Literal returns the text of a word that has no expansion.
func Literal(word *syntax.Word) (string, bool) {
	for node := range syntax.Preorder(word) {
		switch node.(type) {
		case *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			return "", false
		}
	}
	fields, err := expand.Fields(&expand.Config{}, word) // nil would stand for one that all goroutines share
	if err != nil || len(fields) != 1 {
		return "", false
	}
	return fields[0], true
}
