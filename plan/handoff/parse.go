package handoff

import (
	"fmt"
	"slices"
	"strings"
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
	words := wordsOf(text)
	if len(words) == 0 || strings.Contains(text, "|") && slices.Contains(words, "pass") && slices.Contains(words, "fail") {
		return ""
	}
	return map[string]Status{"pass": Pass, "passed": Pass, "blocked": Blocked, "fail": Fail, "failed": Fail}[words[0]]
}

// unbreak turns no-break spaces, which Markdown takes for letters, into spaces.
func unbreak(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

// colorCode is what tools put round words when they colour them: a style, and
// from grep and tput an erasure or a character set. Other escapes are spelled out.
var colorCode = lazily(`\x1b\[[0-9;:]*[mK]|\x1b\(B`)

// read finds the handoff in text: the text itself, or a block of code in it.
func read(text string) *reader {
	text, _ = plain.Decode([]byte(text))
	text = plain.Text(unbreak(colorCode().ReplaceAllString(text, "")))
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

// IsHandoff reports whether an agent's last message is meant as a handoff.
func IsHandoff(text string) bool {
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
