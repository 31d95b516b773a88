package handoff

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"sluice/plain"
)

// Limits on a handoff.
const (
	MaxSize       = 1 << 20
	MaxNotesWords = 75
	bytesPerWord  = 100 // bounds text that has few spaces
	maxParsed     = 64 << 10
)

type part string

const (
	none            part = ""
	status          part = "status"
	completed       part = "completed"
	files           part = "files"
	decisions       part = "decisions"
	constraints     part = "constraints"
	next            part = "next"
	blockers        part = "blockers"
	risks           part = "risks"
	contractChanges part = "contract changes"
	review          part = "review"
	notes           part = "notes"
)

func partNamed(title string) part {
	title, _, _ = strings.Cut(title, "(")
	title = strings.Join(strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) }), " ")
	switch title {
	case "status", "completed", "files", "decisions", "constraints", "next", "blockers", "risks", "contract changes", "review", "notes":
		return part(title)
	case "decision", "constraint", "blocker", "risk", "contract change", "note":
		return part(title + "s")
	case "work completed", "completed work", "what was completed", "what i completed":
		return completed
	case "files changed", "changed files", "files modified", "files touched":
		return files
	case "decisions made", "key decisions":
		return decisions
	case "next steps", "what s next":
		return next
	case "open", "open question", "open questions", "blockers open questions", "blockers or open questions", "blockers and open questions":
		return blockers
	case "for review", "to review", "needs review":
		return review
	}
	return none
}

// label splits "**Status:** pass" into its part and the rest.
func (l line) label() (part, string) {
	title, rest, colon := strings.Cut(strings.Replace(l.text, "：", ":", 1), ":")
	if l.code || strings.ContainsAny(title, "`/") && l.heading == 0 {
		return none, ""
	}
	if open := strings.Index(title, "("); open >= 0 && !strings.Contains(title, ")") {
		title, rest, colon = title[:open], "", false
	}
	if emphasis := title[:len(title)-len(strings.TrimLeft(title, "*_"))]; !strings.HasSuffix(title, emphasis) {
		rest = strings.TrimPrefix(rest, emphasis)
	} else if !colon && emphasis == "" && l.heading == 0 && (l.listed || strings.ContainsAny(title, ".(")) {
		return none, ""
	}
	return partNamed(title), strings.TrimSpace(rest)
}

// reader sorts lines into parts.
type reader struct {
	items   map[part][]string
	seen    map[part]bool
	strange []string // headings that name no part
	words   int
}

func readLines(lines []line) *reader {
	r := &reader{items: map[part][]string{}, seen: map[part]bool{}}
	// Where headings mark the parts, "- Review: …" is an entry like any other.
	headed := slices.ContainsFunc(lines, func(l line) bool {
		name, rest := l.label()
		return name != none && name != status && !l.listed && (l.heading > 0 || rest == "")
	})
	current, level, last := none, 0, none
	for _, l := range lines {
		if l.text = r.takeCompact(l); l.text == "" {
			last = none
			continue
		}
		name, rest := l.label()
		if headed && l.listed && (name != status || statusIn(rest) == "") {
			name = none
		}
		switch {
		case name != none:
			r.seen[name] = true
			if rest == "" || name != status && (l.heading > 0 || !headed || current == none) {
				current, level = name, l.heading
			}
			if last = none; rest != "" {
				r.add(name, rest)
			}
			if rest != "" && name != status && name != files {
				last = name
			}
		case l.heading > 0 && current != none && current != status && l.heading <= cmp.Or(level, l.heading):
			r.strange = append(r.strange, l.text)
			current, level, last = notes, l.heading, none
		case l.heading > 0:
		case l.code && current == files:
			for path := range strings.Lines(l.text) {
				r.add(files, path)
			}
		case l.goesOn && last != none && last != files && last != status:
			r.words += countWords(l.text)
			r.items[last][len(r.items[last])-1] += " " + l.text
		default:
			r.add(current, l.text)
			if last = current; current == status {
				current = none
			}
		}
	}
	return r
}

func (r *reader) add(to part, text string) {
	for _, box := range []string{"[x] ", "[X] ", "[ ] "} {
		text = strings.TrimPrefix(text, box)
	}
	r.items[to] = append(r.items[to], strings.TrimSpace(text))
	r.words += countWords(text)
}

var patterns = sync.OnceValue(func() (p struct{ compact, qualifier, setting, description *regexp.Regexp }) {
	p.compact = regexp.MustCompile("(?:^|[\\s(])[*`]*(DECISION|CONSTRAINT|OPEN)[*]*:(?:\\*\\*)?")
	p.qualifier = regexp.MustCompile(`(?i)[\s|;,]+\(?(reason|scope|blocker):\s*`)
	p.setting = regexp.MustCompile("^`?([\\pL\\pN_.-]+)`? ?= ?([^=\\s].*?)(?:,? because | [-–—] | \\(|$)")
	p.description = regexp.MustCompile(`\s[-–—]+\s|\s\(|:\s|\s#`)
	return p
})

// takeCompact files a line's DECISION:, CONSTRAINT: and OPEN: entries, and
// returns what else it says.
func (r *reader) takeCompact(l line) string {
	var kept []string
	for text := range strings.SplitSeq(l.text, "\n") {
		found := patterns().compact.FindAllStringSubmatchIndex(text, -1)
		end := len(text)
		var entries []Section
		for _, at := range slices.Backward(found) {
			entry := strings.Trim(text[at[1]:end], " \t;|")
			if strings.Contains(text[at[0]:at[2]], "`") {
				entry = strings.Replace(entry, "`", "", 1)
			}
			if entry != "" {
				entries, end = append(entries, Section{text[at[2]:at[3]], []string{entry}}), at[0]
			}
		}
		for _, entry := range slices.Backward(entries) {
			r.add(partNamed(entry.Title), entry.Items[0])
		}
		kept = append(kept, text[:end])
	}
	return strings.TrimSpace(strings.Join(kept, "\n"))
}

func countWords(text string) int {
	n := 0
	for word := range strings.FieldsSeq(text) {
		if strings.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			n++
		}
	}
	return n
}

func statusIn(text string) Status {
	text, _, _ = strings.Cut(strings.ToLower(text), "(")
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	if len(words) == 0 || strings.Contains(text, "|") && slices.Contains(words, "pass") && slices.Contains(words, "fail") {
		return ""
	}
	return map[string]Status{"pass": Pass, "passed": Pass, "blocked": Blocked, "fail": Fail, "failed": Fail}[words[0]]
}

// unbreak turns no-break spaces, which Markdown takes for letters, into spaces.
func unbreak(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

// read finds the handoff in text: the text itself, or a block of code in it.
func read(text string) *reader {
	text, _ = plain.Decode([]byte(text))
	text = plain.Text(unbreak(text))
	lines := flatten(text)
	whole := readLines(lines)
	if whole.seen[status] && whole.seen[completed] {
		return whole
	}
	var inner []string
	// A fence around it all may hold fences of its own, which would end it early.
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "```") && strings.HasSuffix(trimmed, "```") {
		_, body, _ := strings.Cut(strings.TrimRight(trimmed, "`"), "\n")
		inner = append(inner, body)
	}
	for _, l := range slices.Backward(lines) {
		if l.code {
			inner = append(inner, l.text)
		}
	}
	for _, body := range inner {
		if r := readLines(flatten(body)); r.seen[completed] || r.seen[status] && !whole.seen[completed] {
			return r
		}
	}
	return whole
}

// Looks reports whether an agent's last message is meant as a handoff.
func Looks(text string) bool {
	r := read(text[:min(len(text), maxParsed)])
	return r.seen[status] && r.seen[completed] || r.seen[completed] && len(r.seen) > 1 ||
		slices.ContainsFunc(r.items[status], func(item string) bool { return statusIn(item) != "" })
}

// Parse reads a handoff. problems tells the agent all that is wrong with its form.
func Parse(text string, maxWords int) (h Handoff, problems []string) {
	if len(text) > MaxSize {
		return h, []string{fmt.Sprintf("The handoff is past the limit of %s. Shorten it to %d words.", plain.Size(MaxSize), maxWords)}
	}
	tooLong := func(words int) string {
		return fmt.Sprintf("The handoff is too long: %d words, past the limit of %d words. Shorten it; put detail in a file in your outbox.", words, maxWords)
	}
	if limit := max(maxParsed, min(maxWords, MaxSize)*bytesPerWord); len(text) > limit {
		if words := countWords(text); words > maxWords {
			return h, []string{tooLong(words)}
		}
		return h, []string{fmt.Sprintf("The handoff is too long: past the limit of %s for %d words. Shorten it.", plain.Size(limit), maxWords)}
	}
	r := read(text)
	h = r.handoff()
	for _, item := range r.items[status] {
		switch given := statusIn(item); {
		case given == "":
		case h.Status == "":
			h.Status = given
		case given != h.Status:
			problems = append(problems, fmt.Sprintf("Status is given as both %s and %s. Keep one.", h.Status, given))
		}
	}
	switch {
	case len(r.items[status]) == 0:
		problems = append(problems, `Status is missing. Add a line "Status: pass", "Status: blocked" or "Status: fail".`)
	case h.Status == "":
		problems = append(problems, fmt.Sprintf("Status must be pass, blocked or fail, not %.40q.", r.items[status][0]))
	}
	switch {
	case !r.seen[completed]:
		problems = append(problems, `Completed is missing. Add "## Completed" with a list of what you did.`)
	case len(h.Completed) == 0 && h.Status == Pass:
		problems = append(problems, "Completed is empty. List what you did.")
	}
	if r.words > maxWords {
		problems = append(problems, tooLong(r.words))
	}
	if words := countWords(strings.Join(h.Notes, " ")); words > MaxNotesWords {
		problem := fmt.Sprintf("Notes is too long: %d words, past the limit of %d words.", words, MaxNotesWords)
		if len(r.strange) > 0 {
			problem += fmt.Sprintf(" Text under a heading that the handoff doesn't have, such as %.40q, counts as Notes.", r.strange[0])
		}
		problems = append(problems, problem)
	}
	return h, slices.Compact(problems)
}

func (r *reader) handoff() Handoff {
	list := func(name part) []string {
		var items []string
		for _, item := range r.items[name] {
			bare := strings.ToLower(strings.Trim(item, " .*_()-–—"))
			if slices.Contains([]string{"", "none", "n/a", "nothing", "no " + string(name), "none known", "none so far"}, bare) {
				continue
			}
			if at := patterns().qualifier.FindStringSubmatchIndex(item); at != nil && !strings.Contains(item[at[0]:at[1]], "(") {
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
	for _, item := range list(files) {
		h.Files = append(h.Files, claims(item)...)
	}
	for _, item := range list(decisions) {
		decision := Decision{Text: item}
		if at := patterns().qualifier.FindStringIndex(item); at != nil {
			item, decision.Reason = item[:at[0]], strings.TrimSuffix(item[at[1]:], ")")
		}
		if setting := patterns().setting.FindStringSubmatch(item); setting != nil {
			decision.Key, decision.Value = strings.ToLower(setting[1]), strings.Trim(setting[2], "`\"'., ")
		}
		h.Decisions = append(h.Decisions, decision)
	}
	return h
}

// claims picks the paths out of an entry under Files, leaving its remarks.
func claims(item string) []string {
	if verb, rest, ok := strings.Cut(item, " "); ok && slices.Contains(
		[]string{"added", "new", "created", "modified", "changed", "updated", "edited", "deleted", "removed", "renamed"}, strings.ToLower(strings.Trim(verb, "*:"))) {
		item = rest
	}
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
	if at := patterns().description.FindStringIndex(item); at != nil {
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
