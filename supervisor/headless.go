package supervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/fault"
	"sluice/plain"
	"sluice/plan"
	"sluice/session/agent"
	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/role"
	"sluice/worktree"
)

// transcriptLimit bounds what a CLI prints in one call, the files that it read included.
const transcriptLimit = 16 << 20

// sitting is some role calls that share one throw-away copy of a tree.
type sitting struct {
	plan    *plan.Plan
	task    *task // whose budget pays; nil for the common one alone
	env     []string
	tree    worktree.OID
	patient bool // nobody waits for it, so it waits out an open breaker

	dir     string
	secrets life // only for its mask
}

// speaker is who takes the roles. cli is empty for a command under headless.
type speaker struct {
	cli             agent.CLI
	command         []string
	model, provider string
}

func speakerOf(p *plan.Plan) speaker {
	name, model := p.RoleAgent()
	if command := p.Agents[name].Headless; len(command) > 0 {
		return speaker{command: command, provider: name}
	}
	cli, _ := agent.Lookup(name)
	return speaker{cli: cli, model: model, provider: cli.Provider(model)}
}

func (s *supervisor) checkSpeaker(p *plan.Plan, env []string) error {
	who := speakerOf(p)
	program := who.cli.Program
	if who.command != nil {
		program = who.command[0]
	}
	if _, err := holder.LookPath(program, s.repo.Root, env); err != nil {
		return fault.Misuse("no role can be asked: %s is not on PATH. Install it, or name another agent under [review]", program)
	}
	return nil
}

// ledgerLocked is the state as a sitting's plan reads it. A planner may sit before any plan is approved.
func (s *supervisor) ledgerLocked(st *sitting) *fleet.Fleet {
	ledger := *s.fleet
	if ledger.Plan == nil {
		ledger.Plan, ledger.Budget = st.plan, st.plan.Budget
	}
	return &ledger
}

// admitRole refuses a call that a budget or the breaker forbids.
func (s *supervisor) admitRole(ctx context.Context, st *sitting) (refusal error) {
	if s.until(ctx, func() bool {
		var payer *fleet.Task
		if st.task != nil {
			payer = st.task.Task
		}
		now := s.nowLocked()
		if limit := s.ledgerLocked(st).Exhausted(payer, now); limit != "" {
			refusal = fault.Refuse(`no role can be asked: %s. Raise it with "sluice budget"`, limit)
		} else if why := s.fleet.Unavailable(speakerOf(st.plan).provider, now); why != "" {
			if st.patient {
				return false
			}
			refusal = fault.Refuse("no role can be asked: %s. Try again later", why)
		}
		return true
	}) != nil {
		return context.Cause(ctx)
	}
	return refusal
}

// sit prepares a sitting, lets ask put its questions, and removes what they left.
func (s *supervisor) sit(ctx context.Context, st *sitting, ask func(role.Panel)) (err error) {
	if err := s.checkSpeaker(st.plan, st.env); err != nil {
		return err
	}
	if err := s.admitRole(ctx, st); err != nil {
		return err
	}
	if st.env, err = st.plan.Environment(ctx, st.plan.Defaults, worktree.Scrub(st.env)); err != nil {
		return err
	}
	st.secrets.learnSecrets(st.env, st.plan.Defaults)
	if err := os.MkdirAll(s.home.Path("roles"), 0o700); err != nil {
		return err
	}
	// The folder's name reaches the model, so it says nothing of the task.
	if st.dir, err = os.MkdirTemp(s.home.Path("roles"), ""); err != nil {
		return err
	}
	// Removing a large tree is slow, and the answer needn't wait for it.
	defer s.jobs.Go(func() { _ = os.RemoveAll(st.dir) })
	files := filepath.Join(st.dir, "files")
	if err := s.repo.Export(ctx, st.tree, files); err != nil {
		return err
	}
	// A CLI would take these as its own settings and instructions, and an agent may have written them.
	for _, name := range []string{
		".claude", ".codex", ".gemini", ".opencode", ".agents", ".mcp.json", ".env", "opencode.json", "opencode.jsonc",
		"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md",
	} {
		if err := os.RemoveAll(filepath.Join(files, name)); err != nil {
			return err
		}
	}
	st.env = slices.DeleteFunc(st.env, func(entry string) bool { return strings.HasPrefix(entry, api.EnvTask+"=") })
	st.env = setEnv(st.env, "PWD="+files, "OLDPWD="+files, "GIT_CEILING_DIRECTORIES="+st.dir)
	ask(role.Panel{
		Call: func(ctx context.Context, name, prompt string) (string, error) {
			answer, err := s.callRole(ctx, st, name, prompt)
			if err != nil {
				err = errors.New(st.secrets.mask(err.Error()))
			}
			return st.secrets.mask(answer), err
		},
		Attach: func(name, text string) (string, error) {
			file, err := os.CreateTemp(files, "*-"+name)
			if err != nil {
				return "", err
			}
			_, err = file.WriteString(text)
			return file.Name(), errors.Join(err, file.Close())
		},
	})
	return nil
}

func (s *supervisor) callRole(ctx context.Context, st *sitting, name, prompt string) (string, error) {
	if err := s.admitRole(ctx, st); err != nil {
		return "", err
	}
	who := speakerOf(st.plan)
	scratch, err := os.MkdirTemp(st.dir, "")
	if err != nil {
		return "", err
	}
	request := agent.HeadlessCall{Dir: filepath.Join(st.dir, "files"), Model: who.model, Scratch: scratch, Env: st.env, Prompt: prompt}
	run, limit := agent.Invocation{Argv: s.fromCheckout(who.command), Env: st.env, Stdin: prompt}, role.MaxAnswerSize
	if who.command == nil {
		if run, err = who.cli.Headless(request); err != nil {
			return "", err
		}
		limit = transcriptLimit
	}
	timeout := st.plan.Review.Timeout
	ctx, cancel := context.WithTimeoutCause(ctx, timeout.Std(), fmt.Errorf("it ran past the limit of %v", timeout))
	defer cancel()
	stdout, stderr, exit, err := capture(ctx, run, request.Dir, limit)
	s.keepRaw(st, name, prompt, stdout)
	if who.command != nil {
		if err == nil && !exit.Success() {
			err = fmt.Errorf("%s %v: %s", who.command[0], exit, clip(strings.TrimSpace(string(stderr)), 300))
		}
		return string(stdout), err
	}
	// A call that was cut off may still have reported what it spent.
	answer, unread := who.cli.Answer(request, stdout, stderr, exit.Code)
	s.account(st, who.provider, answer)
	switch {
	case err != nil:
		return "", err
	case answer.Failure != nil:
		return "", fmt.Errorf("API error: %s", answer.Failure.Message)
	}
	return answer.Text, unread
}

// fromCheckout points a command's relative paths at the person's own files. In
// the role's folder they would be the copies of the agent under review.
func (s *supervisor) fromCheckout(command []string) []string {
	argv := slices.Clone(command)
	for i, word := range argv {
		path := filepath.Join(s.repo.Root, word)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !filepath.IsAbs(word) && (i > 0 || strings.Contains(word, "/")) {
			argv[i] = path
		}
	}
	return argv
}

func (s *supervisor) account(st *sitting, provider string, answer agent.Answer) {
	s.locked(func() {
		payer := ""
		if st.task != nil {
			payer = st.task.name
		}
		for _, response := range answer.Spent {
			spent := &fleet.Spent{Usage: s.ledgerLocked(st).Price(response)}
			// Turns are the agent's own, and a role tells nothing of them.
			spent.Turns, spent.Reported = 0, []fleet.Limit{fleet.Tokens, fleet.USD}
			if answer.Failure == nil {
				spent.Provider = provider
			}
			s.recordLocked(payer, spent)
		}
		if answer.Failure != nil {
			// With a task, it would be taken for the agent's failure and retried there.
			failure := *answer.Failure
			failure.Message = st.secrets.mask(failure.Message)
			s.recordLocked("", &fleet.APIFailed{Provider: provider, Failure: failure})
		}
	})
}

// keepRaw saves a call's prompt and output. An outbox is the agent's to write,
// so no link in it is followed.
func (s *supervisor) keepRaw(st *sitting, name, prompt string, output []byte) {
	folder, owner := s.home.Outbox("_all"), ""
	if st.task != nil {
		folder, owner = s.home.Outbox(st.task.name), st.task.name
	}
	stem := fmt.Sprintf("roles/%s-%s", time.Now().UTC().Format("20060102-150405.000"), strings.ReplaceAll(name, "/", "-"))
	err := os.MkdirAll(folder, 0o700)
	if root, failed := os.OpenRoot(folder); failed != nil {
		err = errors.Join(err, failed)
	} else {
		defer root.Close()
		err = errors.Join(root.MkdirAll("roles", 0o700),
			root.WriteFile(stem+".prompt.md", []byte(st.secrets.mask(prompt)), 0o600),
			root.WriteFile(stem+".answer.txt", []byte(st.secrets.mask(string(output))), 0o600))
	}
	s.complain(owner, "keeping a role's answer", err)
}

// capture runs a process tree to its end, or ends it when ctx does or it has printed too much.
func capture(ctx context.Context, run agent.Invocation, dir string, limit int) (stdout, stderr []byte, exit holder.Exit, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := &bounded{room: limit, overflow: func() { cancel(fmt.Errorf("its answer is past the limit of %s", plain.Size(limit))) }}
	errs := &bounded{room: role.MaxAnswerSize, overflow: func() {}}
	tree, err := holder.Start(holder.Command{Argv: run.Argv, Dir: dir, Env: run.Env, Stdin: strings.NewReader(run.Stdin), Stdout: out, Stderr: errs})
	if err != nil {
		return nil, nil, exit, err
	}
	defer context.AfterFunc(ctx, tree.Stop)()
	exit = tree.Wait()
	return out.kept.Bytes(), errs.kept.Bytes(), exit, context.Cause(ctx)
}

// bounded keeps the start of what is written to it.
type bounded struct {
	kept     bytes.Buffer
	room     int
	overflow func()
}

func (b *bounded) Write(p []byte) (int, error) {
	free := b.room - b.kept.Len()
	if b.kept.Write(p[:min(len(p), free)]); len(p) > free {
		b.overflow()
	}
	return len(p), nil
}
