package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/term"

	"sluice/testkit/rig"
)

// The test binary doubles as the programs in the panes.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "work" {
		rig.Main(m)
		return
	}
	_, _ = term.MakeRaw(0)
	fmt.Print(ready + "\r\n")
	map[string]func(){"echo": echo, "redraw": redraw, "repaint": repaint, "log": logs, "trickle": trickle}[os.Args[2]]()
}

// No other output begins as these do, so neither side can draw them in parts.
const (
	ready = "@ready"
	done  = "#done"
)

// echo is also the idle agent.
func echo() {
	for key := make([]byte, 1); ; {
		if _, err := os.Stdin.Read(key); err != nil {
			return
		}
		fmt.Printf("\r%s", key)
	}
}

// redraw draws as Ink does: it erases its rows and writes all of them again,
// with a spinner and one growing line changed.
func redraw() { animate(func(_, row int) int { return row }) }

// repaint is the same with every row changed in every frame.
func repaint() { animate(func(frame, row int) int { return frame + row }) }

func animate(seed func(frame, row int) int) {
	const rows = 20
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	tick := time.Tick(time.Second / 30)
	for frame := 0; ; frame++ {
		var out bytes.Buffer
		if frame > 0 {
			out.WriteString(strings.Repeat("\x1b[2K\x1b[1A", rows) + "\x1b[2K\x1b[G")
		}
		for row := range rows - 5 {
			n := seed(frame, row)
			fmt.Fprintf(&out, "\x1b[32m●\x1b[39m %d \x1b[1mRead\x1b[22m(server/invites/redeem%d.go) \x1b[2mfound %d lines that mention the invite\x1b[22m\r\n", n, n*7, n*31)
		}
		rule := strings.Repeat("─", 88)
		fmt.Fprintf(&out, "%s\r\n\x1b[38;5;174m%c Working…\x1b[39m (%ds · %d tokens)\r\n", strings.Repeat("word ", frame%17), spinner[frame%10], frame/30, frame*3)
		fmt.Fprintf(&out, "\x1b[38;5;244m╭%s╮\r\n│\x1b[39m > %85s\x1b[38;5;244m│\r\n╰%s╯\x1b[39m\r\n", rule, "", rule)
		_, _ = os.Stdout.Write(out.Bytes())
		<-tick
	}
}

func logLine(n int) string {
	return fmt.Sprintf("%09d 03:04:05.678 \x1b[32mINFO\x1b[0m GET /api/invites/redeem status=200 took=%03dms user=%09d\r\n", n, n%1000, n*7919%1e9)
}

// logs takes orders: a number of lines, the time to spread them over, and a word
// to print after them.
func logs() {
	var block []byte
	for n := range 100 {
		block = append(block, logLine(n*1237)...)
	}
	for orders := bufio.NewReader(os.Stdin); ; {
		order, err := orders.ReadString('\r')
		if err != nil {
			return
		}
		var lines int
		var over time.Duration
		var word string
		_, _ = fmt.Sscan(order, &lines, &over, &word)
		for range lines / 100 {
			_, _ = os.Stdout.Write(block)
			time.Sleep(over / time.Duration(lines/100))
		}
		fmt.Print(done + word + "\r\n")
	}
}

func trickle() {
	for n := 0; ; n++ {
		fmt.Print(logLine(n))
		time.Sleep(time.Second / 10)
	}
}
