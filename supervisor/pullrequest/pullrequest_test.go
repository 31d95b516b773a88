package pullrequest

import (
	"errors"
	"strings"
	"testing"
	"time"

	"sluice/forge"
	"sluice/supervisor/fleet"
)

func TestTheAccountGoesUnderTheHeadingThatAsksForIt(t *testing.T) {
	for template, want := range map[string]string{
		"":                                   "WORK",
		"- [ ] Tests\n":                      "WORK\n\n- [ ] Tests",
		"## Summary\n\n## Checks\n- [ ] One": "## Summary\n\nWORK\n\n## Checks\n- [ ] One",
		"\ufeff## What does this MR do?\r\n<!-- Say\r\nwhy -->\r\n\r\n## Plan": "## What does this MR do?\n<!-- Say\nwhy -->\n\nWORK\n\n## Plan",
		"# Type of changes\n- [ ] Fix\n# DESCRIPTION":                          "# Type of changes\n- [ ] Fix\n# DESCRIPTION\n\nWORK",
		"<!--\n# Summary\n-->\n```\n# About\n```":                              "WORK\n\n<!--\n# Summary\n-->\n```\n# About\n```",
		"**Description**:\n\n**Notes**":                                        "**Description**:\n\nWORK\n\n**Notes**",
	} {
		if got := fillTemplate(template, "WORK"); got != want {
			t.Errorf("%q is filled as %q, want %q", template, got, want)
		}
	}
}

func TestPollingSlowsUntilSomethingChanges(t *testing.T) {
	calls := func(checks forge.Result, err error) (n int, last pace) {
		for elapsed := time.Duration(0); elapsed < time.Hour; elapsed += last.wait {
			n, last = n+1, last.next(false, checks, err)
		}
		return n, last
	}
	offline := errors.New("offline")
	quiet, slow := calls(forge.Passed, nil)
	running, _ := calls(forge.Running, nil)
	failing, failed := calls(forge.Running, offline)
	if quiet > 40 || running > 130 || running <= quiet || failing > 15 {
		t.Errorf("calls in an hour: %d when quiet, %d while checks run, %d while failing", quiet, running, failing)
	}
	if slow.next(true, forge.Passed, nil).wait != firstWait || failed.next(false, forge.Passed, nil).wait != firstWait {
		t.Error("a change or a recovery should quicken the pace")
	}
	if wait := slow.next(false, forge.Passed, &forge.Error{Cause: forge.RateLimited, RetryAfter: time.Hour}).wait; wait != time.Hour {
		t.Errorf("a rate limit of an hour is left alone for %s", wait)
	}
}

func TestFeedbackJoinsTheWaitingItemWhileThatFitsAMessage(t *testing.T) {
	comment := func(author, text string) feedback { return feedback{kind: fleet.Comments, name: author, text: text} }
	waiting := gather(fleet.Item{}, []feedback{comment("bo", "One")})[0].(*fleet.ItemOpened).Item
	waiting.ID = 7
	events := gather(waiting, []feedback{comment("al", "Two"), comment("bo", "Three")})
	item := events[1].(*fleet.ItemOpened).Item
	if events[0].(*fleet.ItemClosed).ID != 7 || item.Text != "3 comments on its pull request from al, bo" || item.Context != "One\n\nTwo\n\nThree" {
		t.Errorf("got %+v", item)
	}
	var long []feedback
	for range 20 {
		long = append(long, comment("al", strings.Repeat("x", feedbackSize)))
	}
	kept := 0
	for _, event := range gather(fleet.Item{}, long) {
		text := event.(*fleet.ItemOpened).Item.Context
		if kept += strings.Count(text, "x"); len(text) > 60<<10 {
			t.Errorf("an item has %d bytes", len(text))
		}
	}
	if kept != 20*feedbackSize {
		t.Errorf("the items hold %d bytes of %d", kept, 20*feedbackSize)
	}
}
