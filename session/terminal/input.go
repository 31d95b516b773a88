package terminal

import (
	"bytes"
	"slices"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// wheelRows is how many arrow keys one notch of the wheel stands for.
const wheelRows = 3

// Encode returns the bytes that the program expects for an input: none, if it
// didn't ask for that kind.
func (s *Screen) Encode(in Input) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch in.Kind {
	case KeyPress:
		return []byte(s.encodeKey(in.Key))
	case Paste:
		if s.paste {
			return slices.Concat([]byte(ansi.BracketedPasteStart), in.Text, []byte(ansi.BracketedPasteEnd))
		}
		return in.Text
	case Focus, Blur:
		if !s.focus {
			return nil
		}
		if in.Kind == Focus {
			return []byte(ansi.Focus)
		}
		return []byte(ansi.Blur)
	}
	return s.encodeMouse(in.Kind, in.Mouse)
}

func (s *Screen) encodeMouse(kind InputKind, m uv.Mouse) []byte {
	if s.mouse == 0 && kind == MouseWheel && s.main != nil && !s.noWheelKeys {
		arrow := map[uv.MouseButton]rune{uv.MouseWheelUp: uv.KeyUp, uv.MouseWheelDown: uv.KeyDown}[m.Button]
		return bytes.Repeat([]byte(s.encodeKey(uv.Key{Code: arrow})), wheelRows)
	}
	needs := mousePresses
	switch {
	case kind == MouseMotion && m.Button == uv.MouseNone:
		needs = mouseMoves
	case kind == MouseMotion:
		needs = mouseDrags
	case kind == MouseRelease:
		needs = mouseButtons
	}
	if s.mouse < needs {
		return nil
	}
	if kind == MouseRelease && !s.sgrMouse {
		m.Button = uv.MouseNone
	}
	button := ansi.EncodeMouseButton(m.Button, kind == MouseMotion, m.Mod.Contains(uv.ModShift), m.Mod.Contains(uv.ModAlt), m.Mod.Contains(uv.ModCtrl))
	x, y := min(max(m.X, 0), s.size.Cols-1), min(max(m.Y, 0), s.size.Rows-1)
	if s.sgrMouse {
		return []byte(ansi.MouseSgr(button, x, y, kind == MouseRelease))
	}
	// The old encoding has one byte for each coordinate.
	return []byte{ansi.ESC, '[', 'M', button + 32, byte(min(x+33, 255)), byte(min(y+33, 255))}
}

// BracketedPaste reports whether the program has asked for pastes to be marked.
func (s *Screen) BracketedPaste() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.paste
}
