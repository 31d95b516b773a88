package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"sluice/plain"
	"sluice/safe"
	"sluice/session/holder"
	"sluice/worktree"
)

const callTimeout = time.Minute

// quiet keeps the clients from prompting, paging, colouring, tracing and making requests of their own.
var quiet = []string{
	"NO_COLOR=1", "CLICOLOR_FORCE=0", "GIT_TERMINAL_PROMPT=0",
	"GH_PROMPT_DISABLED=1", "GH_FORCE_TTY=", "GH_DEBUG=0", "GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=0",
	"GLAB_NO_PROMPT=1", "GLAB_DEBUG=false", "GLAB_DEBUG_HTTP=false", "GLAB_CHECK_UPDATE=false", "GLAB_SEND_TELEMETRY=false",
}

// client runs gh or glab.
type client struct {
	kind      Kind
	host, dir string
	env       []string
	launcher  holder.Launcher
}

func newClient(o Options, kind Kind, host string) client {
	return client{kind: kind, host: host, dir: o.Repo.Root, env: slices.Concat(worktree.Scrub(o.Env), quiet), launcher: o.Launcher}
}

func (k Kind) program() string {
	if k == GitLab {
		return "glab"
	}
	return "gh"
}

func (c client) installed() error {
	if _, err := holder.LookPath(c.kind.program(), c.dir, c.env); err != nil {
		return fail(MissingClient, `%s is not on PATH. Install the %s CLI and run "%s".`,
			c.kind.program(), cmp.Or(c.kind, GitHub), loginCommand(c.kind, c.host))
	}
	return nil
}

func loginCommand(kind Kind, host string) string {
	if host == "" || host == "github.com" || host == "gitlab.com" {
		return kind.program() + " auth login"
	}
	return kind.program() + " auth login --hostname " + host
}

func loggedOut(kind Kind, host string) error {
	return fail(LoggedOut, `%s is not logged in to %s. Run "%s".`, kind.program(), cmp.Or(host, "the forge"), loginCommand(kind, host))
}

// outcome is how a run of the client ended.
type outcome struct {
	stdout *ends
	stderr string
	exit   holder.Exit
}

// ghNeedsLogin is the exit status that gh's manual gives for it.
const ghNeedsLogin = 4

// complaint is what the client said about a failure, on one line.
func (o outcome) complaint() string {
	said := strings.TrimSuffix(strings.TrimPrefix(strings.Join(strings.Fields(o.stderr), " "), "ERROR "), ".")
	return cmp.Or(plain.Clip(plain.Line(said), 400), o.exit.String())
}

// run keeps the start of the client's output, and the last limit bytes.
func (c client) run(ctx context.Context, stdin []byte, limit int, args ...string) (outcome, error) {
	stdout, stderr := &ends{limit: limit}, &ends{}
	tree, err := c.launcher.Start(holder.Command{
		Argv: append([]string{c.kind.program()}, args...), Dir: c.dir, Env: c.env,
		Stdin: bytes.NewReader(stdin), Stdout: stdout, Stderr: stderr,
	})
	if err != nil {
		return outcome{}, cmp.Or(c.installed(), err)
	}
	timed, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer safe.OnDone(timed, "stopping "+c.kind.program(), tree.Stop)()
	exit := tree.Wait()
	switch {
	case exit.Success():
	case errors.Is(ctx.Err(), context.Canceled):
		return outcome{}, ctx.Err()
	case timed.Err() != nil:
		return outcome{}, fail(Offline, "%s did not answer in time. Try again later.", cmp.Or(c.host, "The forge"))
	case c.kind != GitLab && exit.Code == ghNeedsLogin:
		return outcome{}, loggedOut(c.kind, c.host)
	}
	return outcome{stdout, string(stderr.start), exit}, nil
}

// send makes one request with the client's "api" command. That passes on the status and the headers,
// which tell failures apart, and has changed far less between versions than the other commands.
func (c client) send(ctx context.Context, r request) (response, error) {
	args := []string{"api", "--include", "--method", r.method}
	if strings.Contains(c.host, ":") {
		// The flag takes no port. The variable does, but counts only outside a repository.
		c.env = slices.Concat(c.env, []string{"GIT_DIR=" + os.DevNull, "GH_HOST=" + c.host})
		if name, _ := splitHost(getenv(c.env, "GITLAB_HOST")); name != c.host {
			c.env = append(c.env, "GITLAB_HOST="+c.host)
		}
	} else {
		args = append(args, "--hostname", c.host)
	}
	if r.body != nil {
		args = append(args, "--header", "Content-Type: application/json", "--input", "-")
	}
	limit := answerLimit
	if r.log {
		limit = logScanned
		// Newer versions of gh print no coloured log without this flag, and older ones refuse the flag.
		const flag = "--allow-escape-sequences"
		if c.kind == GitHub {
			if help, err := c.run(ctx, nil, 0, "api", "--help"); err == nil && bytes.Contains(help.stdout.start, []byte(flag)) {
				args = append(args, flag)
			}
		}
	}
	out, err := c.run(ctx, r.body, limit, append(args, "--", r.path)...)
	if err != nil {
		return response{}, err
	}
	answer, ok := parseResponse(out.stdout)
	if !ok && c.kind == GitLab && !c.hasToken(ctx) {
		return response{}, loggedOut(c.kind, c.host)
	}
	// gh also exits with 1 for the errors in a whole GraphQL answer.
	if cut := !out.exit.Success() && answer.status == http.StatusOK && !json.Valid(answer.body); !ok || cut {
		return response{}, fail(Offline, "%s can't reach %s (%s). Check the connection.", c.kind.program(), c.host, out.complaint())
	}
	return answer, nil
}

// hasToken asks glab, which with no token makes no request, and has no exit status for that.
func (c client) hasToken(ctx context.Context) bool {
	out, err := c.run(ctx, nil, 0, "config", "get", "token", "--host", c.host)
	return err != nil || !out.exit.Success() || len(bytes.TrimSpace(out.stdout.start)) > 0
}
