package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sluice/sandbox"
	"sluice/session/agent/startup"
)

// runAgentShell is `sluice agent-shell`, for TestMain.
func runAgentShell(args []string) {
	call, err := ReadShellCall(args[0], args[1], args[2:])
	if err == nil {
		err = call.Exec()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestAShellsStartupFileBringsNoSecretBack(t *testing.T) {
	const startup = "export GITHUB_TOKEN=real SSH_AUTH_SOCK=/agent GIVEN_KEY=given PATH=/tools:$PATH\nown() { echo own; }\n"
	const show = `echo "[${GITHUB_TOKEN-}${SSH_AUTH_SOCK-}] $GIVEN_KEY ${PATH%%:*} $(own)"`
	const withheld = "[] given /tools own"
	nested := func(before string) string { return before + " -c " + shellWord(show) }
	for name, c := range map[string]struct {
		shell, file, env, command, want string
		access                          Access
	}{
		"bash":               {"bash", "rc", "BASH_ENV=~/rc", show, withheld, AccessConfined},
		"bash in bash":       {"bash", "rc", "BASH_ENV=$HOME/rc", nested("bash -eu"), withheld, AccessConfined},
		"bash's own value":   {"bash", "rc", "BASH_ENV=~/rc", nested("GITHUB_TOKEN='a b' bash"), "[a b] given /tools own", AccessConfined},
		"bash under ssh":     {"bash", ".bashrc", "SSH_CLIENT=a", `echo "[$GITHUB_TOKEN]"`, "[]", AccessConfined},
		"bash allowed":       {"bash", "rc", "BASH_ENV=~/rc", show, "[real/agent] given /tools own", AccessFull},
		"zsh":                {"zsh", ".zshenv", "A=b", show, withheld, AccessConfined},
		"zsh in sh in zsh":   {"zsh", ".zshenv", "A=b", "sh -c " + shellWord(nested("zsh -eu")), withheld, AccessConfined},
		"zsh in bash":        {"bash", ".zshenv", "A=b", nested("zsh"), withheld, AccessConfined},
		"zsh's own value":    {"zsh", ".zshenv", "A=b", nested("GITHUB_TOKEN='a b' zsh"), "[a b] given /tools own", AccessConfined},
		"zsh with ZDOTDIR":   {"zsh", "z/.zshenv", "ZDOTDIR=@/z", show + "; " + nested("zsh"), withheld + "\n" + withheld, AccessConfined},
		"zsh for a login":    {"zsh", ".zshenv", "A=b", "zsh -lc 'echo $GIVEN_KEY $GITHUB_TOKEN'", "given", AccessConfined},
		"zsh with no secret": {"zsh", "unread", "A=b", "echo ${ZDOTDIR-home}", "home", AccessConfined},
		"zsh allowed":        {"zsh", ".zshenv", "A=b", show, "[real/agent] given /tools own", AccessFull},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newShellMachine(t, c.shell, strings.TrimSuffix(strings.Fields(name)[0], "'s"))
			m.write(c.file, startup)
			if out := m.start(c.env).run(c.command, c.access); out != c.want {
				t.Errorf("got %q, want %q", out, c.want)
			}
		})
	}
}

// shellMachine is a home and a system directory, and an agent whose commands run in shell.
type shellMachine struct {
	testing.TB
	home, bin, shell string
	sluice           string // empty is this test's binary
	env, writable    []string
	agent            *run
	host             fixedHost
}

func newShellMachine(t testing.TB, shell string, programs ...string) *shellMachine {
	m := &shellMachine{TB: t, home: t.TempDir(), bin: t.TempDir(), shell: shell}
	for _, program := range append(programs, "sh", "cat", "env", "dirname", shell) {
		path, err := exec.LookPath(program)
		if err != nil {
			t.Skip("needs " + program)
		}
		_ = os.Symlink(path, filepath.Join(m.bin, program)) // it may be named twice
	}
	return m
}

// write makes a file in the home. A text that starts with "->" makes a link.
func (m *shellMachine) write(name, text string) {
	path := filepath.Join(m.home, name)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if target, link := strings.CutPrefix(text, "->"); link {
		err = errors.Join(err, os.Symlink(target, path))
	} else {
		err = errors.Join(err, os.WriteFile(path, []byte(text), 0o600))
	}
	if err != nil {
		m.Fatal(err)
	}
}

// start takes variables in which @ stands for the home.
func (m *shellMachine) start(variables ...string) *shellMachine {
	self, err := os.Executable()
	m.env = []string{"HOME=" + m.home, "PATH=" + m.bin, opencodeShellVariable + "=" + filepath.Join(m.bin, m.shell), "GORACE=atexit_sleep_ms=0"}
	for _, entry := range variables {
		m.env = append(m.env, strings.ReplaceAll(entry, "@", m.home))
	}
	m.agent = newRun(claude{}, Launch{
		Scratch: filepath.Join(m.TempDir(), "a $b"), Mode: ModeEdits, Sluice: cmp.Or(m.sluice, self), Env: m.env,
		Sandbox: &sandbox.Policy{Write: m.writable}, Confinement: sandbox.Confinement{Keep: []string{"GIVEN_KEY"}},
	}, &m.host)
	m.agent.startup.System = filepath.Join(m.home, "etc")
	if err := errors.Join(err, m.agent.installShell(shellSettings{CLI: "opencode"}, "", "bash")); err != nil {
		m.Fatal(err)
	}
	return m
}

// run returns a command's output and its errors.
func (m *shellMachine) run(command string, access Access) string {
	m.host.verdict.Access = access
	if refusal := m.agent.checkTool(ToolCall{Command: command}).Refusal; refusal != "" {
		m.Fatal(refusal)
	}
	cmd := exec.Command(m.agent.launch.Sluice, ShellCommand, m.agent.launch.inShellDir(), "bash", "-c", command)
	cmd.Env, cmd.Dir, cmd.SysProcAttr = m.env, m.home, &syscall.SysProcAttr{Setsid: true} // an interactive shell would take the terminal
	out, err := cmd.CombinedOutput()
	if err != nil {
		out = append(out, err.Error()...)
	}
	return strings.TrimSpace(string(out))
}

func TestEveryWayToReadAStartupFileGivesItsSettingsWithoutItsSecrets(t *testing.T) {
	const (
		written  = "export SETTING=set GITHUB_TOKEN='real one' GIVEN_KEY=given DB=postgres://me:real@db/x\n"
		computed = "export SETTING=set GIVEN_KEY=given\neval \"$(cd; cat managed)\"\n"
		fish     = "set -gx SETTING set; set -gx GIVEN_KEY given\n"
		show     = `'env | while read -r v; do case $v in SETTING=*|GIVEN_KEY=*|*TOKEN=*|DB=*) echo "$v";; esac; done >&9'`
	)
	type files map[string]string
	for name, c := range map[string]struct {
		files    files
		commands string // SHOW is a script
		// quiet says that no shell complains of a hidden file.
		quiet bool
	}{
		"bash with a profile": {files{".profile": written}, `bash -lc SHOW ¶ bash --login -euc SHOW ¶ sh -lc SHOW ¶ env A=b sh -l -c SHOW
			¶ . ~/.profile; sh -c SHOW ¶ source "$HOME/.profile" && sh -c SHOW ¶ eval "sh -lc "\'SHOW\' ¶ bash -lic SHOW`, true},
		"bash in a script":              {files{".bash_profile": written}, `b=bash; $b -lc SHOW`, false},
		"bash that computes":            {files{".profile": computed}, `bash -lc SHOW ¶ sh -lc SHOW ¶ b=bash; $b -lc SHOW ¶ . ~/.profile; sh -c SHOW`, true},
		"bash with the system's":        {files{"etc/profile": "for i in ~/etc/profile.d/*.sh; do . $i; done", "etc/profile.d/a.sh": written}, `bash -lc SHOW ¶ b=bash; $b -lc SHOW`, true},
		"bash with a file it reads":     {files{".bashrc": "D=$HOME\n[ -f $D/.secrets ] && . \"$D/.secrets\"", ".secrets": written}, `bash -ic SHOW ¶ bash -c ". $HOME/.bashrc; sh -c \"\$0\"" SHOW ¶ . ~/.secrets; sh -c SHOW`, true},
		"bash with dotfiles":            {files{".profile": "for f in ~/.{path,extra}; do . \"$f\"; done", ".extra": "->dotfiles/extra", "dotfiles/extra": written}, `bash -lc SHOW`, true},
		"bash with a .env":              {files{".profile": "export $(cat ~/.env | cat)", ".env": "SETTING=set\nGIVEN_KEY=given\nA_TOKEN=real\n"}, `bash -lc SHOW ¶ bash -lc -- SHOW ¶ bash -lc +e SHOW ¶ env A=$HOME sh -lc SHOW ¶ command . ~/.profile; sh -c SHOW`, true},
		"bash that computes a login":    {files{".profile": "export SETTING=set GIVEN_KEY=given DB=$(cat ~/db)", "db": "postgres://me:real@db/x"}, `export GIVEN_KEY=given; bash -lc SHOW ¶ export GIVEN_KEY=given; sh -lc SHOW`, true},
		"bash with a constant":          {files{".profile": "readonly A_TOKEN=real; export A=b; readonly A\n" + computed}, `bash -lc SHOW ¶ sh -lc SHOW`, true},
		"bash that computes a constant": {files{".profile": computed + "readonly GITHUB_TOKEN"}, `bash -lc SHOW`, true},
		"bash that looks beside it":     {files{".bashrc": "->dot/rc", "dot/rc": `D="$(dirname "${BASH_SOURCE[0]}")"; . "$D/a"; . "$D/b"`, "dot/a": written, "dot/b": ":"}, `. ~/dot/rc; sh -c SHOW`, true},
		"zsh with the system's":         {files{"etc/zsh/zshenv": written}, `zsh -c SHOW ¶ zsh -lc SHOW`, true},
		"zsh with a profile":            {files{".zprofile": "emulate sh -c '. ~/.profile'", ".profile": written}, `zsh -lc SHOW ¶ sh -c "zsh -lc "\'SHOW\'`, true},
		"zsh with ZDOTDIR":              {files{".zshenv": "ZDOTDIR=~/z", "z/.zshrc": "for f ($ZDOTDIR/*.zsh(N)); do source $f; done", "z/a.zsh": written}, `zsh -ic SHOW ¶ zsh -lic SHOW`, true},
		"zsh that computes":             {files{".zshrc": computed}, `zsh -ic SHOW ¶ zsh -c "source ~/.zshrc && sh -c "\'SHOW\'`, true},
		"fish with its config":          {files{".config/fish/config.fish": fish + "set -gx GITHUB_TOKEN real\ncat ~/managed | source"}, `fish -c 'sh -c $argv[1]' SHOW`, true},
		"fish with other files":         {files{".config/fish/conf.d/a.fish": "source ~/b.fish", "b.fish": fish + "set -x A_TOKEN real", ".config/fish/fish_variables": "# VERSION: 3.0\nSETUVAR --export B_TOKEN:real\n"}, `fish -c 'sh -c $argv[1]' SHOW`, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newShellMachine(t, "bash", strings.Fields(name)[0])
			m.write("managed", "export GITHUB_TOKEN=real\n")
			for name, text := range c.files {
				m.write(name, text)
			}
			m.start("XDG_DATA_HOME=" + fishData(t))
			for command := range strings.SplitSeq(c.commands, "¶") {
				command = "exec 9>out; " + strings.ReplaceAll(command, "SHOW", show)
				noise := m.run(command, AccessConfined)
				out, _ := os.ReadFile(filepath.Join(m.home, "out"))
				if got := strings.Join(slices.Sorted(strings.FieldsSeq(string(out))), " "); got != "GIVEN_KEY=given SETTING=set" ||
					c.quiet && strings.Contains(strings.ToLower(noise), "denied") {
					t.Errorf("%s: got %q\n%s", command, got, noise)
				}
			}
		})
	}
}

func TestAScriptGetsNoSecretFromAStartupFile(t *testing.T) {
	if !sandbox.Probe().Hiding {
		t.Skip("this kernel can't hide files")
	}
	const show = `echo "[${A_TOKEN-}${DB-}] ${SETTING-}"`
	for name, secret := range map[string]string{
		"written": "export A_TOKEN=real", "printed": "export A_TOKEN=$(tool real)", "evaluated": `eval "$(tool export A_TOKEN\=re''al)"`,
		"in a value": `export DB=$(tool a://b:re"al@"c)`, "not exported": `eval "$(tool A_TOKEN\=really-so)"`,
		"printed and not exported": "A_TOKEN=$(tool really-so)",
		"only in scripts":          `case $- in *i*) ;; *) eval "$(tool export A_TOKEN\=real)" ;; esac`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newShellMachine(t, "bash", "zsh")
			m.program("tool", `echo "$@"`)
			m.write(".profile", ". ~/.bashrc")
			m.write(".bashrc", "export SETTING=set\n. ~/.more")
			m.write(".more", secret)
			m.start()
			scripts := map[string]string{
				"bash": "set -eu; source ~/.bashrc; SHOW", "zsh": "set -eu; . ~/.profile; SHOW",
				"sh": "(. ~/.more; SHOW); (. ~/.profile; SHOW); sh -lc 'SHOW'; bash -ic 'SHOW'",
			}
			for shell, script := range scripts {
				m.write("script", strings.ReplaceAll(script, "SHOW", show))
				if out := m.run(shell+" script", AccessConfined); strings.Contains(out, "real") || shell != "sh" && out != "[] set" {
					t.Errorf("%s: %s printed %q", shell, script, out)
				}
			}
		})
	}
}

// program makes one that runs a script.
func (m *shellMachine) program(name, script string) {
	syscall.ForkLock.RLock() // a child that inherits the open file would keep it from being run
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(filepath.Join(m.bin, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		m.Fatal(err)
	}
}

func TestAScriptGetsTheSettingsOfAHiddenFileAndIsOtherwiseUnchanged(t *testing.T) {
	const show = `echo "[${A_TOKEN-}] ${SETTING-}"`
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			m := newShellMachine(t, shell, "bash")
			m.write(".profile", "export SETTING=set A_TOKEN=real")
			m.write(".bashrc", `export A_TOKEN=real; typeset -x SETTING="set${1-}"; false`)
			m.write("lib/env.sh", `. "$HOME/.bashrc" || :`)
			m.write("lib/plain.sh", `typeset kept=$1; shift`)
			m.start()
			for script, want := range map[string]string{
				"set -eu; [ -f ~/.bashrc ] && . ~/.bashrc >/dev/null || echo $?; SHOW": "1\n[] setone",
				"f() { source $1 two; SHOW; }; f ~/.bashrc; echo $1":                   "[] settwo\none",
				"for f in ~/.bashrc lib/plain.sh; do . $f; done; SHOW $kept":           "[] setone one",
				`. "$(dirname "$0")/lib/env.sh"; . lib/plain.sh; SHOW $kept`:           "[] setone one",
				"(. ~/.bashrc; SHOW); . ~/.bashrc two; SHOW $1":                        "[] setone\n[] settwo one",
				`export A_TOKEN=fake; . ~/.bashrc; SHOW`:                               "[fake] setone",
				`sh -lc 'SHOW'; bash --login -c 'SHOW'; bash -ic 'SHOW' 2>/dev/null`:   "[] set\n[] set\n[] set",
			} {
				m.write("script", strings.ReplaceAll(script, "SHOW", show))
				if out := m.run(shell+" script one", AccessConfined); out != want {
					t.Errorf("%s: got %q, want %q", script, out, want)
				}
			}
			for _, command := range []string{". lib/env.sh; SHOW", "echo '. ~/.bashrc; SHOW' | " + shell, shell + " -c '. lib/env.sh; SHOW'"} {
				if out := m.run(strings.ReplaceAll(command, "SHOW", show), AccessConfined); out != "[] set" {
					t.Errorf("%s: got %q", command, out)
				}
			}
			m.write("script", `. lib/plain.sh; echo "$kept $# $- ~/.bashrc"; trap; alias; typeset -f`)
			if got, want := m.run(shell+" script one", AccessConfined), m.run(shell+" script one", AccessFull); got != want {
				t.Errorf("a script that sources no such file printed %q, want %q", got, want)
			}
		})
	}
}

func TestAFileThatComputesNoSecretCanBeSourcedByAnyScript(t *testing.T) {
	m := newShellMachine(t, "bash")
	m.program("brew", `echo "export SETTING='a b=c'"`)
	m.write(".nvm/nvm.sh", `nvm() { eval "$1"; }; NVM=$(echo loaded); export NVM`)
	m.write(".profile", `eval "$(brew shellenv)"`)
	m.write(".bashrc", ". ~/.profile; . ~/.nvm/nvm.sh; eval \"$(echo export A_TOKEN\\=real)\"")
	m.write("script", `. ~/.profile; . ~/.nvm/nvm.sh; echo "$SETTING $NVM"`)
	if out := m.start().run("sh script", AccessConfined); out != "a b=c loaded" {
		t.Errorf("got %q", out)
	}
}

func TestATrialRunsOnlyWhatANewShellWouldAndChangesNothing(t *testing.T) {
	if !sandbox.Probe().Hiding {
		t.Skip("this kernel can't hide files")
	}
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			m := newShellMachine(t, shell)
			// A file that is tried and gives a secret is hidden, which shows that it ran.
			const computes = `eval "$(echo export A_TOKEN\=real)"` + "\n"
			m.write("."+shell+"rc", "echo >~/cache/written\ndeploy() { . ~/deploy; }\n. ~/sourced 2>/dev/null\n. ~/paths\nexit")
			m.write("paths", "export SSH_KEY_PATH=~/.ssh/id\n")
			for _, name := range []string{"sourced", "deploy", ".bash_logout", ".zlogout", "cache/old"} {
				m.write(name, computes)
			}
			m.writable = []string{filepath.Join(m.home, "cache")}
			const readable = "for f in sourced deploy .bash_logout .zlogout paths cache/*; do cat $f >/dev/null 2>&1 && echo $f; done"
			if out := m.start().run(readable, AccessConfined); out != "deploy\n.bash_logout\n.zlogout\npaths\ncache/old" {
				t.Errorf("these can be read: %q", out)
			}
		})
	}
}

func TestATrialThatOutlivesItsRunLeavesNoPlan(t *testing.T) {
	m := newShellMachine(t, "bash")
	m.write(".bashrc", "eval true")
	ctx, end := context.WithCancel(t.Context())
	guard := newStartupGuard(ctx, Launch{Scratch: t.TempDir(), Env: []string{"HOME=" + m.home}})
	guard.Try = func([]string) string { end(); return "" }
	err := guard.Refresh(ctx)
	if plan, _ := startup.Load(guard.Dir); !errors.Is(err, context.Canceled) || len(plan.Hidden) > 0 {
		t.Errorf("got %v, and %v are hidden", err, plan.Hidden)
	}
}

func TestAScriptCanTellThatItIsNotSourced(t *testing.T) {
	m := newShellMachine(t, "bash")
	m.write(".bashrc", "export A_TOKEN=real")
	m.write("script", `echo "$_"`)
	m.start()
	if got, want := m.run("bash script; true", AccessConfined), m.run("bash script; true", AccessFull); got != want {
		t.Errorf("$_ is %q, want %q", got, want)
	}
}

// fishData keeps fish from making completions in the background.
func fishData(t *testing.T) string {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "fish", "generated_completions"), 0o700); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAFileFromWhichAStartupFileReadsASecretIsHidden(t *testing.T) {
	if !sandbox.Probe().Hiding {
		t.Skip("this kernel can't hide files")
	}
	for line, want := range map[string]string{
		"export $(cat ~/s)": "", `eval "$(sed 's/^/export /' "$HOME/s")"`: "", "export `xargs < ~/s`": "", "export $(<~/s)": "",
		`export B_TOKEN="$(cat ~/s)"`: "", "B_TOKEN=$(< ~/s); export B_TOKEN": "", `export B_TOKEN=$(<"$HOME/s")`: "",
		`eval "$(tool --config ~/s)"`: "A_TOKEN=real", "export A=$(cat ~/s)": "A_TOKEN=real",
	} {
		m := newShellMachine(t, "bash")
		m.write("s", "A_TOKEN=real\n")
		m.write(".profile", line)
		if out := m.start().run("cat ~/s 2>/dev/null; true", AccessConfined); out != want {
			t.Errorf("with %s: got %q, want %q", line, out, want)
		}
	}
}

func TestSourcingReadsTheFileThatTheCommandMeans(t *testing.T) {
	m := newShellMachine(t, "bash")
	m.write(".profile", `eval "echo user"`)
	m.write("test/.profile", "echo test")
	if out := m.start().run(`HOME=~/test bash -c '. ~/.profile'; HOME=~/test; source "$HOME/.profile"`, AccessConfined); out != "test\ntest" {
		t.Errorf("got %q", out)
	}
}

func TestAStartupFileWithASecretIsHiddenFromWhenItHasOne(t *testing.T) {
	if !sandbox.Probe().Hiding {
		t.Skip("this kernel can't hide files")
	}
	m := newShellMachine(t, "bash")
	m.write(".profile", "export EDITOR=vi\n")
	m.start()
	const read, lead = "cat ~/.profile ~/.cshrc 2>/dev/null; ", `echo "[${ZDOTDIR-}${BASH_ENV-}]"`
	if out := m.run(read+lead, AccessConfined); out != "export EDITOR=vi\n[]" {
		t.Errorf("with no secret: %q", out)
	}
	m.write(".profile", "export A_TOKEN=real\nfalse\n")
	m.write(".cshrc", "setenv A_TOKEN real\n")
	for command, want := range map[string]string{
		read + "true": "", `. ~/.profile; echo "$? ${A_TOKEN-unset}"`: "1 unset",
		`export A_TOKEN="it's a fake"; . ~/.profile; sh -c 'echo $A_TOKEN'`:          "it's a fake",
		`A_TOKEN=fake bash -lc 'echo $A_TOKEN'; A_TOKEN=fake sh -lc 'echo $A_TOKEN'`: "fake\nfake",
		"cat <<E\n. ~/.profile\nE\necho sh -lc a":                                    ". ~/.profile\nsh -lc a",
	} {
		if out := m.run(command, AccessConfined); out != want {
			t.Errorf("%s: got %q, want %q", command, out, want)
		}
	}
	if out := m.run(". ~/.profile; echo $A_TOKEN", AccessFull); out != "real" {
		t.Errorf("an allowed command got %q", out)
	}
}

// The command starts as an ordinary one does, and without Sluice, turn about. SLUICE_TEST_BINARY names a build to measure.
// Hiding takes a rule for each entry beside the directories above the home, so a full $TMPDIR adds to the result.
func BenchmarkSandboxCommand(b *testing.B) {
	for name, c := range map[string]struct{ command, bashrc string }{
		"plain":                        {"true", ""},
		"login with a hidden file":     {"bash -lc true", "eval true\nexport A_TOKEN=real EDITOR=vi PATH=~/bin:$PATH"},
		"login with computed settings": {"bash -lc true", `eval "$(echo "export LESSOPEN='| a %s' LS_COLORS=di=1")"`},
		"login with a computed secret": {"bash -lc true", `eval "$(echo export EDITOR=vi A_TOKEN\=real)"`},
	} {
		b.Run(name, func(b *testing.B) {
			m := newShellMachine(b, "bash", "id")
			m.sluice = os.Getenv("SLUICE_TEST_BINARY")
			m.write("etc/profile", ". /etc/profile")
			m.write(".profile", ". ~/.bashrc")
			m.write(".bashrc", c.bashrc)
			m.start("SHLVL=1").run(c.command, AccessConfined)
			var times, cpu [2][]time.Duration
			for b.Loop() {
				for side, argv := range [][]string{{filepath.Join(m.bin, "bash")}, {m.agent.launch.Sluice, ShellCommand, m.agent.launch.inShellDir(), "bash"}} {
					began, cmd := time.Now(), exec.Command(argv[0], append(argv[1:], "-c", c.command)...)
					if cmd.Env = m.env; side == 1 {
						m.agent.checkTool(ToolCall{Command: c.command})
					}
					if err := cmd.Run(); err != nil {
						b.Fatal(err)
					}
					times[side] = append(times[side], time.Since(began))
					cpu[side] = append(cpu[side], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
				}
			}
			median := func(list []time.Duration) time.Duration { slices.Sort(list); return list[len(list)/2] }
			b.ReportMetric((median(times[1])-median(times[0])).Seconds()*1000, "ms-added")
			b.ReportMetric((median(cpu[1])-median(cpu[0])).Seconds()*1000, "cpu-ms-added")
		})
	}
}
