package ui

import (
	"errors"
	"image/color"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"sluice/session/terminal"
	"sluice/supervisor/api"
	"sluice/supervisor/api/link"
	"sluice/ui/paint"
)

const redialAfter = 100 * time.Millisecond

// watch passes views to nextView. If the supervisor dies, calling again starts
// another; if it was shut down, the dashboard leaves too.
func (m *model) watch() tea.Msg {
	for {
		err := api.Watch.Each(m.ctx, m.client, api.None{}, func(view api.View) error { return m.pass(view) })
		if !errors.Is(err, api.ErrGone) {
			return m.caller.Callback(func() tea.Cmd { m.fatal = err; return tea.Quit })
		}
		_ = m.pass(m.caller.Callback(func() tea.Cmd { m.lost = true; return m.nextView }))
		if !m.pause() {
			return nil
		}
	}
}

func (m *model) pass(msg tea.Msg) error {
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

// pause waits before another try, and reports whether the dashboard is still open.
func (m *model) pause() bool {
	select {
	case <-time.After(redialAfter):
		return true
	case <-m.ctx.Done():
		return false
	}
}

// followPanes paints frames for as long as the dashboard is open. It only
// dials: whether to start a supervisor is for watch to say.
func (m *model) followPanes() tea.Msg {
	socket, err := m.client.Home.Socket()
	if err != nil {
		return m.caller.Callback(func() tea.Cmd { return m.complain(err) })
	}
	for open := true; open; open = m.pause() {
		if conn, err := api.At(socket).Panes(m.ctx); err == nil {
			m.panes.follow(link.NewClient(conn))
		}
	}
	return nil
}

// panes is the link to the tasks' screens. It outlives any one connection, and
// none of its methods but follow waits.
type panes struct {
	canvas *paint.Canvas

	mu     sync.Mutex
	link   *link.Client // nil between connections
	shown  []link.Shown
	colors *terminal.Colors
	unsent []func(*link.Client)
}

func (p *panes) follow(client *link.Client) {
	defer client.Close()
	p.mu.Lock()
	p.link = client
	if p.colors != nil {
		client.SetColors(*p.colors)
	}
	client.Show(p.shown)
	for _, send := range p.unsent {
		send(client)
	}
	p.unsent = nil
	p.mu.Unlock()

	for updates, err := client.Next(); err == nil; updates, err = client.Next() {
		p.canvas.Frames(updates)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.link = nil
}

func (p *panes) show(shown []link.Shown) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.link != nil && !slices.Equal(shown, p.shown) {
		p.link.Show(shown)
	}
	p.shown = shown
}

func (p *panes) setColors(colors terminal.Colors) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.colors = &colors; p.link != nil {
		p.link.SetColors(colors)
	}
}

func (p *panes) input(task string, in terminal.Input) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.link != nil {
		return p.link.Input(task, in)
	}
	p.unsent = append(p.unsent, func(client *link.Client) { _ = client.Input(task, in) })
	return nil
}

func rgb(c color.Color) color.RGBA { return color.RGBAModel.Convert(c).(color.RGBA) }
