// Package message drafts the commit message of a task's whole change. It runs nothing.
package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/plan/handoff"
	"sluice/worktree"
)

const width = 72

// Account is what has been said of a task's change, apart from its commits.
type Account struct {
	Task, Goal string
	Issue      int               // the one that the task was started from, or 0
	Reports    []handoff.Handoff // one for each round, oldest first
}

// Change is what git knows of it.
type Change struct {
	Commits   []worktree.OwnCommit
	Files     []worktree.Change
	UserEmail string // those with another address are co-authors
}

// commit is one whose message describes a part of the change.
type commit struct {
	parts
	closes          []string
	other, mergedIn bool
}

// gathered is what a change's commits add to its message.
type gathered struct {
	commits          []commit
	closes, trailers []string
}

// PushedBySluice knows a commit of an earlier round that has come back from the task's pull request.
func PushedBySluice(c worktree.OwnCommit, task string) bool {
	return c.MergedIn && slices.Contains(Reserved(c.Message), "Sluice-Task: "+task)
}

func gather(task string, change Change) (g gathered) {
	var authors []worktree.Author
	for _, own := range change.Commits {
		if own.Internal() || PushedBySluice(own, task) {
			continue
		}
		other := !strings.EqualFold(own.Author.Email, change.UserEmail)
		c := commit{parts: parse(own.Message), other: other, mergedIn: own.MergedIn}
		if len(own.Parents) > 1 {
			continue
		}
		if other && own.Author.Name != "" && own.Author.Email != "" {
			authors = append(authors, own.Author)
		}
		g.trailers = appendNew(g.trailers, c.trailers...)
		if reverted := revertSubject().FindStringSubmatch(c.subject); reverted != nil {
			if at := slices.IndexFunc(g.commits, func(earlier commit) bool { return earlier.subject == reverted[1] }); at >= 0 {
				gone := g.commits[at].closes
				g.closes = slices.DeleteFunc(g.closes, func(line string) bool { return slices.Contains(gone, line) })
				g.commits = slices.Delete(g.commits, at, at+1)
				continue
			}
		}
		c.closes = closings(closingAnywhere(), Clean(own.Message))
		g.closes = appendNew(g.closes, c.closes...)
		repeats := func(earlier commit) bool { return same(earlier.subject, c.subject) && earlier.body == c.body }
		if describes(c.subject) && !slices.ContainsFunc(g.commits, repeats) {
			g.commits = append(g.commits, c)
		}
	}
	for _, author := range authors {
		address := plain.Line("<" + strings.ToLower(author.Email) + ">")
		if !slices.ContainsFunc(g.trailers, func(line string) bool {
			return strings.HasPrefix(strings.ToLower(line), "co-authored-by:") && strings.Contains(strings.ToLower(line), address)
		}) {
			g.trailers = append(g.trailers, plain.Line(fmt.Sprintf("Co-authored-by: %s <%s>", author.Name, author.Email)))
		}
	}
	return g
}

// Draft returns the message without Sluice's trailers. It is safe to print, and may hold a secret.
func Draft(a Account, change Change) string {
	g, report, goal := gather(a.Task, change), handoff.Combine(a.Reports), Clean(a.Goal)
	completed := slices.DeleteFunc(slices.Clone(report.Completed), func(item string) bool { return !describes(oneLine(item)) })
	subject, lead := "", leadCommit(g.commits)
	var notes []string
	for _, round := range a.Reports {
		// A later round's title tends to name only that round, so it counts only if the agent calls it new.
		if (subject == "" || round.NewTitle) && describes(Clean(round.Title)) {
			subject = oneLine(round.Title)
		}
		notes = append(notes, round.Notes...)
	}
	var paragraphs, bullets []string
	if lead >= 0 && (subject == "" || same(subject, g.commits[lead].subject)) {
		subject, paragraphs = g.commits[lead].subject, []string{g.commits[lead].body}
		g.commits = slices.Delete(g.commits, lead, lead+1)
	}
	first := ""
	if len(completed) > 0 {
		first = Clean(oneLine(completed[0]))
	}
	subject = cmp.Or(subject, subjectFrom(goal, first), describeFiles(change.Files), "Merge "+a.Task)
	said := []string{subject}
	for _, c := range g.commits {
		said, bullets = append(said, c.subject), append(bullets, bullet(c.subject)+indent(c.body))
	}
	for _, item := range completed {
		if !slices.ContainsFunc(said, func(line string) bool { return same(line, item) }) {
			bullets = append(bullets, bullet(item))
		}
	}
	// A goal is an instruction, so it stands in only where nothing says what was done.
	if opening, _, _ := strings.Cut(goal, "\n\n"); lead < 0 && len(bullets)+len(completed) == 0 && !same(opening, subject) {
		paragraphs = append(paragraphs, plain.WrapWords(oneLine(opening), width))
	}
	paragraphs = append(paragraphs, strings.Join(bullets, "\n"))
	for _, section := range (handoff.Handoff{Decisions: report.Decisions, Constraints: report.Constraints}).Sections() {
		paragraphs = append(paragraphs, list(section))
	}
	text := oneLine(subject + " " + strings.Join(paragraphs, " "))
	told := strings.Join(notes, "\n")
	if a.Issue == 0 { // the text of an issue is not the user's, and may mention others
		told += "\n" + goal
	}
	closes := appendNew(g.closes, closings(closingSentence(), told)...)
	if a.Issue > 0 {
		closes = append(closes, fmt.Sprintf("Closes #%d", a.Issue))
	}
	closes = notYetClosed(closes, text)
	paragraphs = slices.Concat([]string{subject}, paragraphs, []string{strings.Join(closes, "\n"), strings.Join(g.trailers, "\n")})
	return Clean(strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n")) + "\n"
}

// bullet keeps an agent's words from passing for a trailer or a comment.
func bullet(text string) string {
	return "- " + strings.ReplaceAll(plain.WrapWords(oneLine(text), width-2), "\n", "\n  ")
}

func indent(body string) (indented string) {
	for line := range strings.Lines(body) {
		indented += strings.TrimRight("\n  "+line, " \n")
		if strings.TrimSpace(line) == "" {
			indented += "\n"
		}
	}
	return indented
}

func list(section handoff.Section) string {
	lines := []string{section.Title + ":"}
	for _, item := range section.Items {
		lines = append(lines, bullet(item))
	}
	return strings.Join(lines, "\n")
}

// LastRound is the account of the latest round alone. The goal and the title are of the whole change, so it has neither.
func LastRound(a Account) Account {
	round := Account{Task: a.Task}
	if n := len(a.Reports); n > 1 {
		last := handoff.Combine(a.Reports).Beyond(handoff.Combine(a.Reports[:n-1]))
		round.Reports = []handoff.Handoff{last}
	}
	return round
}
