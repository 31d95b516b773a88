package terminal

import (
	"io"
	"reflect"
	"strconv"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// cells is the emulator. It hears of the cursor and the pen only when it has to
// act on them.
type cells struct {
	*vt.Emulator
	pen     uv.Style
	scratch []byte
}

func newCells(size Size) *cells {
	c := &cells{Emulator: vt.NewEmulator(size.Cols, size.Rows)}
	// The emulator's own replies would block until somebody read them.
	c.InputPipe().(io.Closer).Close()
	*c.Scrollback() = vt.Scrollback{}
	// Nor does it see a control string, for which it keeps 4 MiB. It has no setter
	// for that, and the collector would allow as much garbage again.
	(*ansi.Parser)(reflect.ValueOf(c.Emulator).Elem().FieldByName("parser").UnsafePointer()).SetDataSize(1)
	c.emit(ansi.ResetModeAutoWrap)
	return c
}

func (c *cells) emit(sequence string) { c.send(append(c.scratch[:0], sequence...)) }

func (c *cells) emitCSI(final byte, params ...int) {
	b := c.scratch[:0]
	b = append(b, "\x1b["...)
	for i, n := range params {
		if i > 0 {
			b = append(b, ';')
		}
		b = strconv.AppendInt(b, int64(n), 10)
	}
	c.send(append(b, final))
}

func (c *cells) send(scratch []byte) {
	c.scratch = scratch
	_, _ = c.Write(scratch)
}

// at readies the emulator to draw or erase at a place.
func (c *cells) at(x, y int, pen *uv.Style) *cells {
	if c.CursorPosition() != uv.Pos(x, y) {
		c.emitCSI('H', y+1, x+1)
	}
	if c.pen != *pen {
		c.pen = *pen
		c.send(appendStyle(c.scratch[:0], pen))
	}
	return c
}

// atCursor is at for the program's own cursor and pen.
func (s *Screen) atCursor() *cells { return s.cells.at(s.x, s.y, &s.pen) }
