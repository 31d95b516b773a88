package session

import (
	"cmp"
	"slices"

	"sluice/session/terminal"
)

// View is one client's place at a pane. The pane takes the size of the view that
// typed last, or if none has, of the one shown last.
type View struct {
	pane *Pane
	wake chan<- struct{}

	viewer       *terminal.Viewer // nil while hidden
	size         terminal.Size
	typed, shown int
}

// View adds a hidden view. Wake is signalled as for terminal.Screen.View.
func (p *Pane) View(wake chan<- struct{}) *View {
	p.mu.Lock()
	defer p.mu.Unlock()
	v := &View{pane: p, wake: wake}
	p.views = append(p.views, v)
	return v
}

// Show gives the view a size, and makes its next frame a full one if that is
// news. A size without cells hides it.
func (v *View) Show(size terminal.Size) {
	p := v.pane
	p.mu.Lock()
	defer p.mu.Unlock()
	if size == v.size {
		return
	}
	if v.viewer != nil {
		v.viewer.Close()
	}
	v.viewer, v.size = nil, size
	if size.Cols > 0 && size.Rows > 0 {
		p.clock++
		v.viewer, v.shown = p.Screen.View(size, v.wake), p.clock
	}
	p.fit()
}

// Frame returns what has changed since the last frame, if anything has.
func (v *View) Frame() (terminal.Frame, bool) {
	v.pane.mu.Lock()
	defer v.pane.mu.Unlock()
	if v.viewer == nil {
		return terminal.Frame{}, false
	}
	return v.viewer.Frame()
}

// Input is Pane.Input from this view.
func (v *View) Input(in terminal.Input) error {
	p := v.pane
	p.mu.Lock()
	if v.viewer != nil {
		in.Mouse.Y += v.viewer.Top()
	}
	if in.Typed() {
		p.clock++
		v.typed = p.clock
		p.fit()
	}
	p.mu.Unlock()
	return p.Input(in)
}

// Gone reports whether the pane was closed.
func (v *View) Gone() bool {
	v.pane.mu.Lock()
	defer v.pane.mu.Unlock()
	return v.pane.closed
}

// Close removes the view.
func (v *View) Close() {
	v.Show(terminal.Size{})
	p := v.pane
	p.mu.Lock()
	defer p.mu.Unlock()
	p.views = slices.DeleteFunc(p.views, func(other *View) bool { return other == v })
}

// fit follows the leading view. With none in sight the pane keeps its size.
func (p *Pane) fit() {
	var lead *View
	for _, v := range p.views {
		if v.viewer != nil && (lead == nil || cmp.Or(v.typed-lead.typed, v.shown-lead.shown) > 0) {
			lead = v
		}
	}
	if lead == nil || lead.size == p.Size() {
		return
	}
	p.Resize(lead.size)
	if process := p.process.Load(); process != nil {
		setSize(process.master, p.Size())
	}
}
