package ui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

// header says where we are, who needs the person and what has been spent. As
// the screen narrows, the place gives way first.
func (m *model) header() string {
	look, width := m.look, m.size.Cols-2
	name := look.Key.Render("sluice")
	switch {
	case m.view.At.IsZero():
		return " " + name + "  " + look.Dim.Render("connecting…")
	case m.lost:
		return " " + theme.Cut(name+"  "+look.Bad.Render("✗ The supervisor went away. Starting another; all work is kept."), width)
	}
	spent, news := m.spending(), m.news()
	place := look.Strong.Render(plain.Line(filepath.Base(m.view.Root)))
	if m.view.Base != "" {
		place += look.Dim.Render(" → ") + plain.Line(m.view.Base)
	}
	room := width - lipgloss.Width(spent) - 2
	if pressing := look.Join(news[:min(len(news), 2)]...); lipgloss.Width(name+place+pressing)+6 <= room {
		name += "  " + place + " "
	}
	return " " + theme.Spread(name+"   "+look.JoinWithin(room-lipgloss.Width(name)-3, news...), spent, width)
}

// news lists what goes on, the most pressing first.
func (m *model) news() []string {
	look := m.look
	var news []string
	add := func(n int, style lipgloss.Style, words string) {
		if n > 0 {
			news = append(news, style.Render(fmt.Sprint(n, " ", words)))
		}
	}
	for _, p := range m.view.Providers {
		switch name, wait := plain.Line(p.Name), p.ProbeAt.Sub(m.now).Round(time.Second); {
		case p.Open && p.Probe != "":
			news = append(news, look.Bad.Render("‖ "+name+" breaker open: "+plain.Line(p.Probe)+" probes"))
		case p.Open:
			wait = max(wait, 0)
			news = append(news, look.Bad.Render(fmt.Sprintf("‖ %s breaker open: probe in %d:%02d", name, wait/time.Minute, wait%time.Minute/time.Second)))
		}
	}
	needy, states := 0, map[fleet.State]int{}
	if _, general := m.itemOf(""); general {
		needy++
	}
	for _, t := range m.view.Tasks {
		if m.needsYou(t) {
			needy++
		} else {
			states[t.State]++
		}
	}
	if needy == 1 {
		add(needy, look.Warn.Bold(true), "needs you")
	} else {
		add(needy, look.Warn.Bold(true), "need you")
	}
	add(states[fleet.Ready], look.Good, "ready to review")
	add(states[fleet.Failed], look.Bad, "failed")
	add(len(m.view.Queue), look.Accent, "in the merge queue")
	for _, p := range m.view.Providers {
		if w := p.Window; w != nil && w.ResetsAt.After(m.now) {
			left := fmt.Sprintf("%s: %.0f%% of its window left", plain.Line(p.Name), max(100-w.UsedPercent, 0))
			if w.UsedPercent >= 80 {
				left += ", resets in " + theme.Duration(max(w.ResetsAt.Sub(m.now), time.Minute))
			}
			news = append(news, look.Level(w.UsedPercent/100).Render(left))
		}
	}
	if share, high := askedShare(m.view.Actions); high {
		news = append(news, look.Warn.Render(fmt.Sprintf("%d%% of actions needed you", share)))
	}
	for _, state := range []fleet.State{fleet.Working, fleet.Held, fleet.Queued, fleet.Merged} {
		add(states[state], look.Dim, string(state))
	}
	add(m.planned(), look.Dim, "in the plan, not started")
	return news
}

// spending is what all tasks have used: dollars, and whatever has a limit.
func (m *model) spending() string {
	var parts []string
	for _, g := range m.gauges(m.view.Budget, m.view.Usage) {
		// Time adds up over the agents, and would tick away busily while it is small.
		if g.most == "" && g.limit != fleet.USD && (g.limit != fleet.Time || m.elapsed(m.view.Usage) < 10*time.Minute) {
			continue
		}
		if text := g.words(" of "); text != "" {
			parts = append(parts, m.look.Level(g.share).Render(text))
		}
	}
	return m.look.JoinWithin(m.size.Cols/2, parts...)
}

// footer says where keys go, and which of them matter now.
func (m *model) footer() string {
	look, width := m.look, m.size.Cols-2
	lead := ""
	switch {
	case m.history != nil:
		lead = theme.Badge(look.Accent, "history") + " "
	case m.typing != "":
		lead = theme.Badge(look.Typing, "keys go to "+theme.Cut(plain.Line(m.typing), 24)) + " "
		if t, _ := m.view.Task(m.typing); !isActive(t) {
			lead += look.Warn.Render("It has ended.") + " "
		}
	}
	hints := m.hints()
	if m.notice.text != "" && !m.notice.problem {
		// The way out stays on screen, whatever is said.
		kept := 0
		if m.typing != "" {
			kept = lipgloss.Width(look.Hints(width, hints...)) + 2
		}
		lead += theme.Cut(look.Strong.Render(plain.Line(m.notice.text)), width-kept-lipgloss.Width(lead)) + "  "
		if lipgloss.Width(lead+look.Hints(width, hints[max(len(hints)-1, 0):]...)) > width {
			hints = nil
		}
	}
	if m.history != nil && m.history.input != nil {
		return m.history.prompt(look, " "+lead, width+1)
	}
	return " " + theme.Cut(lead+look.Hints(width-lipgloss.Width(lead), hints...), width)
}

func (m *model) hints() []theme.Hint {
	k := &boardKeys
	quit := widget.Hint(k.quit, cmp.Or(m.options.Leaving, "leave"))
	switch {
	case m.dialog != nil:
		return nil
	case m.typing != "":
		return []theme.Hint{widget.Hint(m.leave, "back to Sluice")}
	case m.history != nil:
		h := &historyKeys
		return []theme.Hint{
			widget.Hint(h.search, "search"), widget.Hint(h.again, "next"), widget.Hint(h.mark, "select"), widget.Hint(h.copy, "copy"),
			widget.Hint(k.zoom, "zoom"), widget.Hint(widget.Back, "back"),
		}
	case m.index() < 0:
		return []theme.Hint{widget.Hint(k.create, "new"), widget.Hint(k.help, "help"), quit}
	}
	t := m.tasks[m.index()]
	hints := []theme.Hint{widget.Hint(k.typeIn, "type"), widget.Hint(k.stop, "stop"), widget.Hint(k.review, "review")}
	if !isActive(t) {
		hints = []theme.Hint{widget.Hint(k.review, "review"), widget.Hint(k.resume, "resume"), widget.Hint(k.discard, "discard")}
	}
	zoom := widget.Hint(k.zoom, "zoom")
	if m.zoomed {
		zoom.Does = "unzoom"
	}
	hints = append(hints, widget.Hint(k.inbox, "inbox"), widget.Hint(k.create, "new"), zoom, widget.Hint(k.help, "help"))
	if m.options.Leaving == "" && m.size.Cols >= 100 && slices.ContainsFunc(m.tasks, isActive) {
		quit.Does = "leave (agents keep running)"
	}
	if len(t.Rivals) > 0 {
		hints = append(hints, widget.Hint(k.compare, "compare"))
	}
	if slices.ContainsFunc(m.tasks, func(other api.Task) bool { return other.Name != t.Name && (m.needsYou(other) || isReady(other)) }) {
		hints = append(hints, widget.Hint(k.next, "next for you"))
	}
	if m.planned() > 0 {
		hints = append(hints, widget.Hint(k.launch, "launch the plan"))
	}
	return append(hints, widget.Hint(k.send, "send"), widget.Hint(k.history, "history"), widget.Hint(k.details, "details"), quit)
}

// strip is a row on a faint background, with a key hint at its right if there is room.
func (m *model) strip(style lipgloss.Style, text, aside string, width int) string {
	if aside != "" && width >= 3*lipgloss.Width(aside) {
		aside = " " + aside + " "
	} else {
		aside = " "
	}
	return style.Inherit(m.look.Strip).Render(theme.Fit(" "+strings.Join(strings.Fields(text), " "), width-lipgloss.Width(aside))) +
		m.look.Accent.Inherit(m.look.Strip).Render(aside)
}
