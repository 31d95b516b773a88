package agentio

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/environment"
	"sluice/supervisor/fleet"
	"sluice/supervisor/inbox"
	"sluice/supervisor/runner"
	"sluice/supervisor/store"
	. "sluice/testkit/gitrepo"
	"sluice/testkit/storetest"
	"sluice/worktree"
)

func TestMain(m *testing.M) { Main(m) }

type echoingHandoffs struct{ Handoffs }

func (echoingHandoffs) FileWritten(string) {}

func (echoingHandoffs) Submit(_, text string) (string, error) { return "took " + text, nil }

func newHandler(t *testing.T, st *store.Store, home api.Home) *Handler {
	t.Helper()
	return &Handler{
		Store: st, Home: home, Environments: environment.New(st, &worktree.Repo{Root: t.TempDir()}, holder.Launcher{}, t.TempDir()), Inbox: inbox.New(st),
		Runner: &runner.Runner{Store: st}, Pipeline: echoingHandoffs{}, outboxes: map[string]*outbox{},
	}
}

// withOutbox polls the outbox of the task api, on a fake clock.
func withOutbox(t *testing.T, test func(t *testing.T, h *Handler, post func(api.OutboxRequest) error)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		h := newHandler(t, storetest.New(t, "api").Store, api.Home(t.TempDir()))
		h.Store.Hooks.OnEvent = append(h.Store.Hooks.OnEvent, h.OnEvent)
		Equal(t, "opening the outbox", h.Open("api"), nil)
		test(t, h, func(request api.OutboxRequest) error {
			_, err := api.Post(t.Context(), h.Home.Outbox("api"), request)
			return err
		})
	})
}

func oneTurn() api.OutboxRequest { return api.OutboxRequest{Report: &api.Report{Turns: new(int64(1))}} }

func TestABadRequestIsAnsweredAndChangesNothing(t *testing.T) {
	withOutbox(t, func(t *testing.T, h *Handler, post func(api.OutboxRequest) error) {
		for words, request := range map[string]api.OutboxRequest{
			"the request is empty":  {},
			"the question is empty": {Ask: &api.Question{Text: " "}},
			"names no option":       {Ask: &api.Question{Text: "Which?", Options: []string{"a"}, Recommend: 2}},
			"Put the detail":        {Ask: &api.Question{Text: "Which?", Options: []string{strings.Repeat("a", 9000)}}},
			"can't ask for":         {Request: &api.PathRequest{Pattern: "../outside"}},
			"must lie between":      {Report: &api.Report{Turns: new(int64(1)), USD: new(-1.0)}},
			"not a kind of error":   {Report: &api.Report{Turns: new(int64(1)), Error: "200"}},
			"is not running":        {Run: &api.RunRequest{Argv: []string{"true"}}},
		} {
			Refused(t, post(request), words)
		}
		stem := filepath.Join(h.Home.Outbox("api"), "torn")
		Equal(t, "writing", os.WriteFile(stem+api.RequestSuffix, []byte(`{"ask":`), 0o600), nil)
		time.Sleep(time.Second)
		reply := string(Must(os.ReadFile(stem + api.ReplySuffix))(t))
		Equal(t, reply, strings.Contains(reply, "can't be read"), true)
		Equal(t, "questions", h.Store.Task("api").Asking, 0)
		Equal(t, "turns", h.Store.Task("api").Usage.Turns, 0)
	})
}

func TestAFloodIsRefusedButEveryReportIsCounted(t *testing.T) {
	withOutbox(t, func(t *testing.T, h *Handler, post func(api.OutboxRequest) error) {
		const flood = requestsPerSecond + 5
		results := make(chan error)
		for range flood {
			go func() { results <- post(api.OutboxRequest{Handoff: new("done")}) }()
			go func() { results <- post(oneTurn()) }()
		}
		refused := 0
		for range 2 * flood {
			if <-results != nil {
				refused++
			}
		}
		Equal(t, "refused", refused, 5)
		Equal(t, "turns", h.Store.Task("api").Usage.Turns, flood)
		time.Sleep(2 * time.Second)
		Equal(t, "later", Must(api.Post(t.Context(), h.Home.Outbox("api"), api.OutboxRequest{Handoff: new("done")}))(t), "took done")
	})
}

func TestOpenQuestionsAreLimited(t *testing.T) {
	withOutbox(t, func(t *testing.T, h *Handler, post func(api.OutboxRequest) error) {
		ask := api.OutboxRequest{Ask: &api.Question{Text: "Go on?"}}
		for range openQuestionsLimit {
			Equal(t, "asking", post(ask), nil)
		}
		Refused(t, post(ask), "open questions")
		h.Store.Record("api", &fleet.ItemClosed{ID: 1, Answer: "yes"})
		Equal(t, "asking after an answer", post(ask), nil)
	})
}

func TestAnOutboxIsReadOnlyWhileItsTaskIsOpen(t *testing.T) {
	withOutbox(t, func(t *testing.T, h *Handler, post func(api.OutboxRequest) error) {
		h.Store.Record("api", &fleet.TaskDiscarded{})
		Refused(t, post(oneTurn()), "no supervisor read the outbox")
		h.Store.Record("api", &fleet.Restored{})
		Equal(t, "after a restore", post(oneTurn()), nil)
		Equal(t, "turns", h.Store.Task("api").Usage.Turns, 1)
	})
}

func TestAnAgentWithHooksCannotReportItsOwnSpend(t *testing.T) {
	withOutbox(t, func(t *testing.T, h *Handler, post func(api.OutboxRequest) error) {
		h.Store.Do(func(tx *store.Tx) { tx.Task("api").Hooked = true })
		Refused(t, post(oneTurn()), "come from its CLI")
	})
}

func TestAQuestionOutlivesTheAgentThatWaitedForIt(t *testing.T) {
	h := newHandler(t, storetest.New(t, "api").Store, "")
	item := fleet.Item{Kind: fleet.Question}
	id, answer := h.Inbox.Ask("api", item)
	ended, end := context.WithCancel(t.Context())
	end()
	_, err := h.awaitAnswer(ended, item, id, answer)
	Equal(t, "the wait", err, context.Canceled)
	Equal(t, "open questions", h.Store.Task("api").Asking, 1)
	delivered := store.Read(h.Store, func(tx *store.Tx) bool { return h.Inbox.Deliver(tx, id, fleet.Choice{}) })
	Equal(t, "its answer would go to nobody", delivered, false)
}
