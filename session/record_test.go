package session

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/session/holder"
	"sluice/session/terminal"
	"sluice/testkit/mockmodel"
	"sluice/testkit/realcli"
)

var record = flag.Bool("record", false, "make testdata/recordings afresh")

// cue is keys to type once the screen shows some text.
type cue struct{ shown, keys string }

const sample = "// 招待 🎫 — café\nfunc redeem%d(code string) error {\n\treturn errors.New(\"招待コードは使用済みです 🙂\") // %s\n}\n"

// TestRecord makes the recordings that the terminal package replays into tmux.
func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("run with -record to make the recordings afresh")
	}
	var code, answer strings.Builder
	for i := range 40 {
		fmt.Fprintf(&code, sample, i, strings.Repeat("長い行 long ", i%14))
		fmt.Fprintf(&answer, "%d. **Step %d** `redeem%d` 招待 🙂 %s\n", i+1, i, i*i, fmt.Sprint(rand.Perm(i+1)))
	}
	talk := func(ready string) []cue {
		return []cue{{ready, "SHOP 招待 🙂"}, {"SHOP", "\r"}, {"That is all", "/"}, {"", "\x7f"}, {"", "\x1b[5~"}, {"", ""}}
	}
	for name, r := range map[string]struct {
		argv []string
		cues []cue
	}{
		"vim": {
			[]string{"vim", "-u", "NONE", "-N", "-n", "-i", "NONE", "+syntax on", "+set number cursorline hlsearch", "invite.go"},
			[]cue{{"redeem1", "\x04"}, {"", "\x05\x05\x19"}, {"", "/error\r"}, {"", "i挿入 \x1b"}, {"", "ddp"}, {"", ":vsplit\r"}, {"", "G"}, {"", ":split\r\x15"}, {"", ":qa!\r"}, {"", ""}},
		},
		"less":         {[]string{"less", "invite.go"}, []cue{{"redeem1", " "}, {"", "jjj"}, {"", "kk"}, {"", "/使用\r"}, {"", "G"}, {"", "b"}, {"", "q"}, {"", ""}}},
		"top":          {[]string{"top", "-d", "0.3"}, []cue{{"PID", "z"}, {"", "t"}, {"", "m"}, {"", "x"}, {"", "h"}, {"", "q"}, {"", "q"}, {"", ""}}},
		"claude":       {[]string{"claude", "--allowedTools", "Write,Bash"}, talk("❯")},
		"codex":        {[]string{"codex", "--sandbox", "danger-full-access"}, talk("default · ")},
		"codex-inline": {[]string{"codex", "--sandbox", "danger-full-access", "--no-alt-screen"}, talk("default · ")},
		"gemini":       {[]string{"gemini", "--yolo"}, talk("Type your message")},
		"opencode":     {[]string{"opencode"}, talk("Ask anything")},
	} {
		t.Run(name, func(t *testing.T) {
			// The directory shows on screen, so it has a name that says nothing of this machine.
			const home, repo = "/tmp/recording", "/tmp/recording/shop"
			check(t, os.Mkdir(home, 0o700))
			defer os.RemoveAll(home)
			check(t, os.Mkdir(repo, 0o700))
			check(t, os.WriteFile(repo+"/invite.go", []byte(code.String()), 0o600))
			path, env := "/usr/bin:/bin", []string{"HOME=" + home, "LANG=C.UTF-8"}
			if cli := r.argv[0]; r.cues[1].shown == "SHOP" {
				model := mockmodel.Start(t)
				model.Script("SHOP", mockmodel.Write("notes.md", "# 招待\n\nOne use each.\n"), mockmodel.Shell("seq 30"), mockmodel.Say(answer.String()+"\nThat is all."))
				for _, program := range realcli.Programs(t, cli) {
					path += ":" + filepath.Dir(program)
				}
				env = append(env, realcli.Configure(t, cli, home, repo, model.URL)...)
			}
			output := perform(t, holder.Command{Argv: r.argv, Dir: repo, Env: TerminalEnv(append(env, "PATH="+path))}, r.cues)
			check(t, os.WriteFile("../testdata/recordings/"+name+".raw", output, 0o644))
		})
	}
}

func perform(t *testing.T, c holder.Command, cues []cue) []byte {
	master, slave, err := openPty()
	check(t, err)
	defer master.Close()
	defer slave.Close()
	setSize(master, terminal.DefaultSize)
	c.Terminal = slave
	tree, err := holder.Launcher{}.Start(c)
	check(t, err)
	defer func() { tree.Stop(); tree.Wait() }()

	var mu sync.Mutex
	var output []byte
	screen := terminal.NewScreen(terminal.DefaultSize)
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := master.Read(buffer)
			if err != nil {
				return
			}
			mu.Lock()
			output = append(output, buffer[:n]...)
			mu.Unlock()
			_, _ = master.Write(screen.Feed(buffer[:n]).Reply)
		}
	}()
	for _, cue := range cues {
		await(t, screen, cue.shown)
		time.Sleep(time.Second) // a user's pace, which lets animations into the recording
		_, _ = master.WriteString(cue.keys)
	}
	mu.Lock()
	defer mu.Unlock()
	return bytes.Clone(output)
}
