// Package handoff reads what an agent says of its finished work, and checks
// its claims against what really changed.
package handoff

import (
	"fmt"
	"strings"
)

// Status is how the agent says that its task went.
type Status string

// The statuses. Blocked and Fail are honest answers, not mistakes of form.
const (
	Pass    Status = "pass"
	Blocked Status = "blocked"
	Fail    Status = "fail"
)

// Handoff is a parsed handoff. All of its text is safe to print.
type Handoff struct {
	Status          Status     `json:"status"`
	Title           string     `json:"title,omitempty"`     // of the whole change, for its commit
	NewTitle        bool       `json:"new_title,omitempty"` // Title replaces that of an earlier round
	Completed       []string   `json:"completed,omitempty"`
	Files           []string   `json:"files,omitempty"`
	Decisions       []Decision `json:"decisions,omitempty"`
	Constraints     []string   `json:"constraints,omitempty"`
	Next            []string   `json:"next,omitempty"`
	Blockers        []string   `json:"blockers,omitempty"` // open questions too
	Risks           []string   `json:"risks,omitempty"`
	ContractChanges []string   `json:"contract_changes,omitempty"`
	Review          []string   `json:"review,omitempty"`
	Notes           []string   `json:"notes,omitempty"`
}

// Decision is a choice that later tasks should know of. One written as
// key=value has a Key, in lower case, by which it is compared with others.
type Decision struct {
	Key    string `json:"key,omitempty"`
	Value  string `json:"value,omitempty"`
	Reason string `json:"reason,omitempty"`
	Text   string `json:"text"` // all of it, for people
}

// Contradicts reports whether both give one key different values.
func (d Decision) Contradicts(other Decision) bool {
	return d.Key != "" && d.Key == other.Key && !strings.EqualFold(d.Value, other.Value)
}

// Section is a heading with its entries.
type Section struct {
	Title string
	Items []string
}

// Sections returns the parts that are not empty, in the usual order.
func (h Handoff) Sections() []Section {
	var sections []Section
	for _, section := range []Section{
		{"Completed", h.Completed},
		{"Files", h.Files},
		{"Decisions", h.decisionTexts()},
		{"Constraints", h.Constraints},
		{"Next", h.Next},
		{"Blockers", h.Blockers},
		{"Risks", h.Risks},
		{"Contract changes", h.ContractChanges},
		{"Review", h.Review},
		{"Notes", h.Notes},
	} {
		if len(section.Items) > 0 {
			sections = append(sections, section)
		}
	}
	return sections
}

func (h Handoff) decisionTexts() []string {
	var texts []string
	for _, decision := range h.Decisions {
		texts = append(texts, decision.Text)
	}
	return texts
}

// Markdown writes the handoff in its usual form.
func (h Handoff) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Status: %s\n", h.Status)
	if h.NewTitle {
		fmt.Fprintf(&out, "New title: %s\n", h.Title)
	} else if h.Title != "" {
		fmt.Fprintf(&out, "Title: %s\n", h.Title)
	}
	for _, section := range h.Sections() {
		fmt.Fprintf(&out, "\n## %s\n", section.Title)
		for _, item := range section.Items {
			fmt.Fprintf(&out, "- %s\n", strings.ReplaceAll(item, "\n", "\n  "))
		}
	}
	return out.String()
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
