package pullrequest

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sluice/mergegate"
	"sluice/plain"
	"sluice/supervisor/fleet"
)

// taskLine is on each commit that Sluice makes. In a description, it also reaches a squash that takes its message from there.
func taskLine(task string) string { return "Sluice-Task: " + plain.Line(task) }

// description is a pull request's text: the account of the work in the repository's template, then the verdict.
func description(template, account string, t fleet.Task, v mergegate.Verdict) string {
	const most = 20_000 // of each part; GitHub takes 65,536 characters in all
	if risks := t.WholeReport().Risks; len(risks) > 0 {
		account += "\n\nRisks:\n\n- " + strings.Join(risks, "\n- ")
	}
	filled := fillTemplate(plain.Clip(template, most), plain.Clip(strings.TrimSpace(account), most))
	return plain.Text(paragraphs(filled, plain.Clip(v.Markdown(), most), taskLine(t.Name()))) + "\n"
}

func paragraphs(texts ...string) string {
	for i, text := range texts {
		texts[i] = strings.Trim(text, "\n")
	}
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" }), "\n\n")
}

// fillTemplate puts an account under the heading that asks for one, or else above the template.
// Checklists stay unticked, since they are the user's word.
func fillTemplate(template, account string) string {
	template = strings.ReplaceAll(strings.TrimPrefix(template, "\ufeff"), "\r\n", "\n")
	var (
		// Comments and code blocks are matched too, so that a heading inside one is passed over.
		part    = regexp.MustCompile("(?ms)<!--.*?-->|^```.*?^```|^(?:#{1,6} [^\n]*|\\*\\*[^\n]*\\*\\*:? *)$(?:\\s*<!--.*?-->)*")
		asks    = regexp.MustCompile(`(?i)^[#*][^\n]*\b(descri|summar|overview|what\b|about\b|changes\b|purpose)`)
		another = regexp.MustCompile(`(?i)^[^\n]*\b(type|kind|breaking|checklist|test)`)
	)
	for _, at := range part.FindAllStringIndex(template, -1) {
		if heading := template[at[0]:at[1]]; asks.MatchString(heading) && !another.MatchString(heading) {
			return paragraphs(template[:at[1]], account, template[at[1]:])
		}
	}
	return paragraphs(account, template)
}

// digest stands for a description, whatever the forge has done to its white space.
func digest(body string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(strings.Fields(body), " "))))
}
