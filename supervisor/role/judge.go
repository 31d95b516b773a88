package role

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxRivals is the limit on attempts in one judgment: each takes a letter.
const MaxRivals = 26

// Rival is one attempt at a goal.
type Rival struct {
	Task string
	Subject
	Traces []string // whatever else could tell who wrote it: branch, agent, model, worktree
}

// Judgment is the judge's advice, with the tasks' names put back.
type Judgment struct {
	Answer
	Winner string   `json:"winner"` // empty if it would land none
	Order  []string `json:"order"`  // the tasks as they were shown, Candidate A first
}

// Judge asks which rival is best, without telling who wrote which.
func (p Panel) Judge(ctx context.Context, rivals []Rival) Judgment {
	rivals = slices.Clone(rivals)
	rand.Shuffle(len(rivals), func(i, j int) { rivals[i], rivals[j] = rivals[j], rivals[i] })
	hide := blindfold(rivals)

	var j Judgment
	var purposes, diffs, paths []string
	for i, rival := range rivals {
		label := string(rune('A' + i))
		diff, err := p.quote("candidate-"+label+".diff", hide(rival.Diff))
		if err != nil {
			return Judgment{Answer: failure(err).Answer}
		}
		j.Order, paths = append(j.Order, rival.Task), append(paths, rival.Paths...)
		purposes, diffs = append(purposes, hide(rival.purpose())), append(diffs, fmt.Sprintf("## Candidate %s\n\n%s\n", label, diff))
	}
	slices.Sort(purposes) // so that a goal's place doesn't tie it to a diff

	pick := func(r reply) int {
		label := strings.TrimSpace(strings.TrimPrefix(strings.ToUpper(r.Winner), "CANDIDATE"))
		if named := patterns().label.FindAllStringSubmatch(r.Recommendation, 2); label == "" && len(named) == 1 {
			label = named[0][1]
		}
		if len(label) != 1 || int(label[0]-'A') >= len(rivals) {
			return -1
		}
		return int(label[0] - 'A')
	}
	r := p.ask(ctx, question{
		role: "judge",
		prompt: "# Judge\n\nSeveral diffs try to reach one goal. Say which should be merged: correctness first, then tests, then simplicity. " +
			"Their order is random, length is no merit, and […] stands for a word that was withheld. Your working directory holds the repository before any of them. " +
			distrust + "\n\n" + strings.Join(slices.Compact(purposes), "\n") + "\n" + strings.Join(diffs, "\n"),
		statuses: `Say pass with the letter of the best as winner, fail if none should land, and blocked if you can't judge. In text, write "Candidate A" in full.`,
		extra:    `, "winner": "one letter"`,
		check: func(r reply) error {
			if r.Status == Pass && pick(r) < 0 {
				return errors.New("its winner is not the letter of a candidate")
			}
			return nil
		},
	})
	if r.Status == Pass {
		j.Winner = j.Order[pick(r)]
	}
	reveal := func(text string) string {
		return patterns().label.ReplaceAllStringFunc(text, func(label string) string {
			if i := int(label[len(label)-1] - 'A'); i < len(j.Order) {
				return j.Order[i]
			}
			return label
		})
	}
	for i, finding := range r.Findings {
		r.Findings[i].Reason = reveal(finding.Reason)
		if at := slices.IndexFunc(paths, func(path string) bool { return hide(path) == finding.Path }); at >= 0 && !slices.Contains(paths, finding.Path) {
			r.Findings[i].Path = paths[at]
		}
	}
	r.Recommendation, r.Open = reveal(r.Recommendation), reveal(r.Open)
	j.Answer = r.placed(paths)
	return j
}

// blindfold returns what removes every rival's traces from a text. All are
// removed from each, so that a gap doesn't give its author away either.
func blindfold(rivals []Rival) func(string) string {
	var traces []string
	for _, rival := range rivals {
		traces = append(append(traces, rival.Task), rival.Traces...)
	}
	traces = slices.DeleteFunc(traces, func(trace string) bool { return trace == "" || !utf8.ValidString(trace) })
	slices.SortFunc(traces, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var long, short []string
	for _, trace := range traces {
		// A short name is found inside too many words to be removed from those.
		if len(trace) > 3 {
			long = append(long, regexp.QuoteMeta(trace))
		} else {
			short = append(short, regexp.QuoteMeta(trace))
		}
	}
	const never = `\b\B`
	anywhere := regexp.MustCompile("(?i)" + cmp.Or(strings.Join(long, "|"), never))
	alone := regexp.MustCompile(`(?i)(^|[^\pL\pN])(?:` + cmp.Or(strings.Join(short, "|"), never) + `)([^\pL\pN]|$)`)
	return func(text string) string {
		text = anywhere.ReplaceAllString(text, "[…]")
		// Twice, since neighbours share the character between them.
		return alone.ReplaceAllString(alone.ReplaceAllString(text, "$1[…]$2"), "$1[…]$2")
	}
}
