package pullrequest

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/forge"
	"sluice/supervisor/fleet"
	. "sluice/testkit/gitrepo"
)

func TestFeedbackThatWasDismissedIsNotReportedAgain(t *testing.T) {
	whileFollowing(t, func(t *testing.T, f fixture) {
		f.forge.failCheck("test", "want 7 days")
		f.forge.comment(forge.Comment{ID: "1", Author: "bo", Path: "a.go", Line: 3, Body: "Why?"})
		f.advance(firstWait)
		check, comment := f.item(fleet.FailedCheck), f.item(fleet.Comments)
		Equal(t, "the check", check.Context, "test failed.\nwant 7 days")
		Equal(t, "the comment", comment.Context, "bo on a.go:3\nWhy?")

		f.Store.Record("api", &fleet.ItemClosed{ID: check.ID}, &fleet.ItemClosed{ID: comment.ID})
		f.forge.comment(forge.Comment{ID: "2", Author: "coverage", Bot: true, Body: "81%"})
		f.forge.comment(forge.Comment{ID: "3", Author: "al", Resolved: true, Body: "Done."})
		f.advance(time.Hour)
		Equal(t, "items", len(f.items(fleet.FailedCheck))+len(f.items(fleet.Comments)), 0)
	})
}

func TestALaterCommentJoinsTheWaitingItemUnderANewNumber(t *testing.T) {
	whileFollowing(t, func(t *testing.T, f fixture) {
		f.forge.comment(forge.Comment{ID: "1", Author: "bo", Body: "One"})
		f.advance(firstWait)
		first := f.item(fleet.Comments)
		f.forge.comment(forge.Comment{ID: "2", Author: "al", Body: "Two"})
		f.advance(firstWait)
		both := f.item(fleet.Comments)
		Equal(t, "the text", both.Context, "bo on the pull request\nOne\n\nal on the pull request\nTwo")
		Equal(t, "a new number", both.ID != first.ID, true)
	})
}

func TestSecretsAreMaskedBeforeFeedbackIsCut(t *testing.T) {
	whileFollowing(t, func(t *testing.T, f fixture) {
		const secret, token = "qqqqqq-zzzzzz", "ghp_" + "R8mK2vQ9xL4nB7cT1wZ5yH3jF6dS0aPeUgIo"
		f.Environments.Inherit("api", []string{"DEPLOY_TOKEN=" + secret}) // and nothing has resolved it, as after a restart
		filler := strings.Repeat(".", feedbackSize-len(secret)/2)
		f.forge.failCheck("deploy "+secret, secret+filler)
		f.forge.comment(forge.Comment{ID: "1", Author: "bo", Path: "a.go", Quote: token + " " + usersToken, Body: filler + secret})
		f.advance(firstWait)
		check, comment := f.item(fleet.FailedCheck), f.item(fleet.Comments)
		f.forge.change(func() { f.forge.fail = failWith("refused " + secret + " and " + token) })
		f.advance(firstWait)
		problem := f.status().Problem
		Equal(t, "the problem is kept", strings.HasPrefix(problem, "refused ***"), true)
		stored := strings.ReplaceAll(check.Text+check.Subject+check.Context+comment.Context+problem, filler, " ")
		for _, part := range []string{"qq", "zz", token, usersToken} {
			if strings.Contains(stored, part) {
				t.Errorf("%s is left in %q", part, strings.ReplaceAll(stored, "..", ""))
			}
		}
	})
}

func TestAForgeThatFailsIsAskedLessOftenUntilItAnswers(t *testing.T) {
	whileFollowing(t, func(t *testing.T, f fixture) {
		f.forge.change(func() { f.forge.fail = failWith("offline") })
		if polls := f.advance(time.Hour); polls < 5 || polls > 15 {
			t.Errorf("it was asked %d times in an hour", polls)
		}
		Equal(t, "the problem", f.status().Problem, "offline")
		f.forge.change(func() { f.forge.fail = nil })
		f.advance(longestFailing)
		Equal(t, "the problem afterwards", f.status().Problem, "")
	})
}

func TestFollowingGoesOnAfterAPanic(t *testing.T) {
	whileFollowing(t, func(t *testing.T, f fixture) {
		notices := f.notices()
		f.forge.change(func() { f.forge.fail = func() error { panic("a bug") } })
		if polls := f.advance(time.Hour); polls < 5 || polls > 15 {
			t.Errorf("it was asked %d times in an hour", polls)
		}
		if told := notices(); len(told) != 1 || !strings.Contains(told[0], "a bug") {
			t.Errorf("want one notice of the panic, got %q", told)
		}
		f.forge.change(func() { f.forge.fail, f.forge.status.Review = nil, forge.Approved })
		f.advance(longestFailing)
		Equal(t, "the review", f.status().Review, forge.Approved)
	})
}

func TestAClosedPullRequestIsReadOnlyWhenSomeoneAsks(t *testing.T) {
	whileFollowing(t, func(t *testing.T, f fixture) {
		f.forge.change(func() { f.forge.status.State = forge.Closed })
		Equal(t, "polls in an hour", f.advance(time.Hour), 1)
		Equal(t, "the state", f.status().State, forge.Closed)
		f.forge.change(func() { f.forge.status.State = forge.Opened })
		f.Refresh(t.Context())
		Equal(t, "the state once it is reopened", f.status().State, forge.Opened)
	})
}

func TestAFinishedTaskIsNoLongerFollowedOrRemembered(t *testing.T) {
	for name, event := range map[string]fleet.Event{"discarded": &fleet.TaskDiscarded{}, "landed": &fleet.Landed{}, "finished": &fleet.Finished{}} {
		t.Run(name, func(t *testing.T) {
			whileFollowing(t, func(t *testing.T, f fixture) {
				Equal(t, "links before", f.links(), 1)
				f.Store.Record("api", event)
				Equal(t, "polls", f.advance(time.Hour), 0)
				Equal(t, "links", f.links(), 0)
			})
		})
	}
}

func TestALinkThatIsHeldOutlastsADiscardAndStillExcludesOthers(t *testing.T) {
	whileFollowing(t, func(t *testing.T, f fixture) {
		_, unlock, _ := f.lock(t.Context(), "api", nil)
		f.Store.Record("api", &fleet.TaskDiscarded{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, _, err := f.lock(ctx, "api", nil)
		Equal(t, "a second lock", err, context.DeadlineExceeded)

		f.Store.Record("api", &fleet.Restored{})
		Equal(t, "polls while it is held", f.advance(time.Minute), 0)
		unlock()
		Equal(t, "it is followed again", f.advance(time.Minute) > 0, true)

		_, unlock, _ = f.lock(t.Context(), "api", nil)
		f.Store.Record("api", &fleet.TaskDiscarded{})
		unlock()
		synctest.Wait()
		Equal(t, "links", f.links(), 0)
	})
}

func TestAFailureIsReportedOnceWhileItLastsWhateverItsWords(t *testing.T) {
	whileFollowing(t, func(t *testing.T, f fixture) {
		notices := f.notices()
		for round := 1; round <= 2; round++ {
			f.forge.change(func() { f.forge.fail = func() error { panic("a bug at " + time.Now().String()) } })
			f.advance(time.Hour)
			Equal(t, "notices", len(notices()), round)
			f.forge.change(func() { f.forge.fail = nil })
			f.advance(longestFailing)
		}
	})
}
