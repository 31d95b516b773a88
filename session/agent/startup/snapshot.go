package startup

import (
	"slices"
	"strings"

	"sluice/session/agent/wrapper"

	"mvdan.cc/sh/v3/syntax"
)

// Snapshot takes the secrets out of a script in which a shell has printed its aliases and functions.
func (p Plan) Snapshot(script string, withholds func(name, value string) bool) string {
	clean := func(text string) string { return applyEdits(text, readContent(text, withholds).removals) }
	var edits []edit
	lines(script, func(line span) {
		text := line.of(script)
		if !slices.ContainsFunc(p.Emptied, func(name string) bool { return strings.Contains(text, name+"=") }) {
			return
		}
		if file := parse(text); file == nil || !strings.HasPrefix(text, "alias ") && !strings.HasPrefix(text, "eval ") {
			edits = append(edits, edit{line, clean(text)})
		} else {
			// An alias, or a function that bash has printed, is in quotes.
			for node := range syntax.Preorder(file) {
				if word, ok := node.(*syntax.Word); ok {
					body, _ := wrapper.Literal(word)
					name := ""
					if strings.HasPrefix(text, "alias ") {
						name = body[:strings.IndexByte(body, '=')+1]
					}
					if cleaned := name + clean(body[len(name):]); cleaned != body {
						edits = append(edits, edit{span{line.start + spanOf(word).start, line.start + spanOf(word).end}, quote(cleaned)})
					}
				}
			}
		}
	})
	return applyEdits(script, edits)
}
