package ui

import (
	tea "charm.land/bubbletea/v2"

	"sluice/supervisor/api"
	"sluice/ui/review"
)

func (m *model) openGateView(d *review.Screen) tea.Cmd {
	m.gateView, m.gateTask = d, m.selected
	return tea.Batch(d.Init(), d.Update(m.view))
}

func (m *model) closeGateView(closed review.ClosedMsg) tea.Cmd {
	if closed.Notice == "" {
		return nil
	}
	// The gate view has dealt with its task, so the next key can be m again.
	waits := func(t api.Task) bool { return t.Name != m.gateTask && (isReady(t) || m.needsYou(t)) }
	m.selectNext(max(m.index(), 0), waits)
	return m.showNotice(closed.Notice)
}
