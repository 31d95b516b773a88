package handoff

import (
	"fmt"
	"strings"
)

// What the entries of each part mean.

var (
	qualifier = lazily(`(?i)[\s|;,]+\(?(reason|scope|blocker):\s*`)
	// A decision's value ends where its explanation begins.
	setting = lazily("^[`*]*([\\pL\\pN_.-]+)[`*]* ?= ?([^=\\s].*?)" +
		"(?:,? because |, (?:since|as|so|to|for|like|which|matching) |[`*]\\s|[.;:] | [-–—] | \\(|$)")
	nothing = lazily(`^(|n/a|(none|nothing)( known| identified| noted| yet| so far| currently| at present| at this time)?)$`)
	// change is a word, or a letter of git's, that says what happened to a file.
	change      = lazily(`^([*]*(?i:added|new|created|modified|changed|updated|edited|deleted|removed|renamed)[*:]*|[AMDR]:?|\?\?) +`)
	description = lazily(`\s[-–—]+\s|\s\(|:\s|\s#`)
)

func (r *reader) handoff() Handoff {
	list := func(name part) []string {
		var items []string
		for _, item := range r.items[name] {
			bare := strings.ToLower(strings.Trim(item, " .*_()-–—"))
			if bare == "no "+string(name) || nothing().MatchString(bare) {
				continue
			}
			if at := qualifier().FindStringSubmatchIndex(item); at != nil && !strings.Contains(item[at[0]:at[1]], "(") {
				item = fmt.Sprintf("%s (%s: %s)", item[:at[0]], strings.ToLower(item[at[2]:at[3]]), item[at[1]:])
			}
			items = append(items, item)
		}
		return items
	}
	h := Handoff{
		Completed: list(completed), Constraints: list(constraints), Next: list(next), Blockers: list(blockers),
		Risks: list(risks), ContractChanges: list(contractChanges), Review: list(review), Notes: list(notes),
	}
	if titles := r.items[subject]; len(titles) > 0 && !strings.HasPrefix(titles[0], "(a commit subject") { // the brief's own words
		h.Title, h.NewTitle = unquote(oneLine(titles[0])), r.renamed
	}
	for _, item := range list(files) {
		h.Files = append(h.Files, claims(item)...)
	}
	for _, item := range list(decisions) {
		decision := Decision{Text: item}
		if at := qualifier().FindStringIndex(item); at != nil {
			item, decision.Reason = item[:at[0]], strings.TrimSuffix(item[at[1]:], ")")
		}
		if pair := setting().FindStringSubmatch(item); pair != nil {
			decision.Key, decision.Value = strings.ToLower(pair[1]), strings.Trim(pair[2], "`*\"'., ")
		}
		h.Decisions = append(h.Decisions, decision)
	}
	return h
}

// unquote takes off the marks around a whole line.
func unquote(line string) string {
	for _, mark := range []string{"**", "`", `"`} {
		if strings.Count(line, mark) == 2 && strings.HasPrefix(line, mark) && strings.HasSuffix(line, mark) {
			line = line[len(mark) : len(line)-len(mark)]
		}
	}
	return line
}

// claims picks the paths out of an entry under Files, leaving its remarks.
func claims(item string) []string {
	item = item[len(change().FindString(item)):]
	var paths []string
	for rest := strings.TrimLeft(item, "*["); strings.HasPrefix(rest, "`"); {
		var path string
		path, rest, _ = strings.Cut(rest[1:], "`")
		paths = append(paths, path)
		rest = strings.TrimLeft(strings.TrimPrefix(rest, " and"), " ,*->→")
	}
	if paths != nil {
		return paths
	}
	if at := description().FindStringIndex(item); at != nil {
		item = item[:at[0]]
	}
	for path := range strings.SplitSeq(strings.NewReplacer(" -> ", ", ", " → ", ", ").Replace(item), ", ") {
		if name, _, link := strings.Cut(path, "]("); link {
			path = strings.TrimPrefix(name, "[")
		}
		if strings.HasPrefix(path, "**") && strings.HasSuffix(path, "**") {
			path = strings.Trim(path, "*")
		}
		if path = strings.TrimRight(strings.Trim(path, `"' `), ".,;:"); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}
