package handoff

import (
	"cmp"
	"slices"
)

// lasting returns the lists that a later round adds to, and doesn't replace.
func (h *Handoff) lasting() []*[]string {
	return []*[]string{&h.Completed, &h.Files, &h.Constraints, &h.Risks, &h.ContractChanges}
}

// Combine makes one handoff of those of several rounds, oldest first. What was done, decided and risked adds up, and the first
// title stands until one is called new. The status, the questions, the next steps and the notes are the last round's, as is a
// decision that was changed.
func Combine(rounds []Handoff) (whole Handoff) {
	for _, round := range rounds {
		earlier := whole
		whole = round
		if !round.NewTitle {
			whole.Title = cmp.Or(earlier.Title, round.Title)
		}
		for i, list := range whole.lasting() {
			before := *earlier.lasting()[i]
			*list = slices.Concat(before, without(*list, before))
		}
		whole.Decisions = slices.Concat(decisionsBeside(earlier.Decisions, round.Decisions), round.Decisions)
	}
	return whole
}

// Beyond returns what h, from Combine, has from the rounds before the last.
func (h Handoff) Beyond(last Handoff) Handoff {
	earlier := Handoff{Status: h.Status, Decisions: decisionsBeside(h.Decisions, last.Decisions)}
	for i, list := range earlier.lasting() {
		*list = without(*h.lasting()[i], *last.lasting()[i])
	}
	return earlier
}

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(others, item) })
}

// decisionsBeside returns the earlier decisions that the later ones neither repeat nor change.
func decisionsBeside(earlier, later []Decision) []Decision {
	return slices.DeleteFunc(slices.Clone(earlier), func(d Decision) bool {
		return slices.ContainsFunc(later, func(other Decision) bool { return other.Text == d.Text || d.Key != "" && d.Key == other.Key })
	})
}
