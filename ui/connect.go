package ui

import (
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"sluice/supervisor/api"
)

const redialAfter = 100 * time.Millisecond

// watch passes views to nextView. If the supervisor dies, calling again starts
// another; if it was shut down, the dashboard leaves too.
func (m *model) watch() tea.Msg {
	for {
		err := api.Watch.Each(m.ctx, m.client, api.None{}, func(view api.View) error { return m.queueMsg(view) })
		if !errors.Is(err, api.ErrGone) {
			return m.caller.Callback(func() tea.Cmd { m.fatal = err; return tea.Quit })
		}
		_ = m.queueMsg(m.caller.Callback(func() tea.Cmd { m.disconnected = true; return m.nextView }))
		if !m.waitToRedial() {
			return nil
		}
	}
}

func (m *model) queueMsg(msg tea.Msg) error {
	select {
	case m.views <- msg:
		return nil
	case <-m.ctx.Done():
		return m.ctx.Err()
	}
}

func (m *model) nextView() tea.Msg {
	select {
	case msg := <-m.views:
		return msg
	case <-m.ctx.Done():
		return nil
	}
}

// waitToRedial waits before another try, and reports whether the dashboard is still open.
func (m *model) waitToRedial() bool {
	select {
	case <-time.After(redialAfter):
		return true
	case <-m.ctx.Done():
		return false
	}
}
