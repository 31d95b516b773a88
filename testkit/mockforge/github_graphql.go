package mockforge

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"sluice/forge"
)

func (f *Forge) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	asked, _ := readJSON[struct {
		Query     string
		Variables object
	}](r)
	pullNumbered := func(text string) *pull {
		number, _ := strconv.Atoi(text)
		return f.findPull(number)
	}
	root := object{
		"repository": resolver(func(args arguments) object {
			if args["owner"]+"/"+args["name"] != f.Path {
				return nil
			}
			return object{"pullRequest": resolver(func(args arguments) object { return f.pullNode(pullNumbered(args["number"])) })}
		}),
		"node": resolver(func(args arguments) object {
			for _, p := range f.pulls {
				for _, t := range p.threads {
					if node := f.threadNode(p, t); node["id"] == args["id"] {
						return node
					}
				}
			}
			return nil
		}),
		"markPullRequestReadyForReview": resolver(func(args arguments) object {
			p := pullNumbered(strings.TrimPrefix(args["pullRequestId"], "PR_"))
			if p == nil {
				return nil
			}
			p.Draft = false
			f.touch(p)
			return object{"clientMutationId": nil}
		}),
	}
	var e execution
	answer := object{"data": e.resolve(root, parseQuery(asked.Query, asked.Variables))}
	if e.errors != nil {
		answer["errors"] = e.errors
	}
	reply(w, http.StatusOK, answer)
}

var reviewStates = map[forge.Review]string{forge.Approved: "APPROVED", forge.ChangesRequested: "CHANGES_REQUESTED"}

func (f *Forge) pullNode(p *pull) object {
	if p == nil {
		return nil
	}
	var threads, reviews, remarks, opinions []object
	count := 0
	for _, t := range p.threads {
		count += len(t.comments)
		switch {
		case t.path != "":
			threads = append(threads, f.threadNode(p, t))
		case t.verdict != "":
			reviews = append(reviews, commentNode(p, t.comments[0], object{"state": reviewStates[t.verdict]}))
			opinions = reviews[len(reviews)-1:]
		default:
			remarks = append(remarks, commentNode(p, t.comments[0], object{"isMinimized": t.resolved}))
		}
	}
	node := object{
		"number": p.Number, "url": p.URL, "title": p.Title, "body": p.Body, "state": strings.ToUpper(string(p.State)), "isDraft": p.Draft,
		"baseRefName": p.Base, "headRefName": p.Branch, "headRefOid": p.Head, "headRepository": object{"nameWithOwner": f.source(p)},
		"mergeable": "MERGEABLE", "mergeCommit": nil, "updatedAt": p.updated, "totalCommentsCount": count,
		"reviewDecision":           nil, // as on a branch that requires no review
		"latestOpinionatedReviews": f.connection(opinions),
		"reviewThreads":            f.connection(threads), "reviews": f.connection(reviews), "comments": f.connection(remarks),
		"commits": f.connection([]object{{"commit": object{"oid": p.Head, "statusCheckRollup": f.rollupNode(p)}}}),
	}
	if p.MergeCommit != "" {
		node["mergeCommit"] = object{"oid": p.MergeCommit}
	}
	if f.conflicts(p) {
		node["mergeable"] = "CONFLICTING"
	}
	return node
}

// rollupNode lists every run on the head commit, also those that were run again.
func (f *Forge) rollupNode(p *pull) object {
	var runs []object
	for _, c := range p.checks {
		if c.commit != p.Head {
			continue
		}
		status := "COMPLETED"
		if c.result == forge.Running {
			status = "IN_PROGRESS"
		}
		runs = append(runs, object{
			"__typename": "CheckRun", "id": fmt.Sprint("CR_", c.id), "databaseId": c.id, "name": c.name, "status": status,
			"conclusion": orNull(map[forge.Result]string{forge.Passed: "SUCCESS", forge.Failed: "FAILURE"}[c.result]),
			"detailsUrl": f.webURL("actions/runs/1/job", "", c.id), "title": nil, "summary": nil,
			"checkSuite": object{
				"app": object{"slug": "github-actions"}, "workflowRun": object{"event": "pull_request", "workflow": object{"name": "CI"}},
			},
		})
	}
	if runs == nil {
		return nil
	}
	state := map[forge.Result]string{forge.Passed: "SUCCESS", forge.Failed: "FAILURE", forge.Running: "PENDING"}[sum(p.latestRuns(p.Head))]
	return object{"state": state, "contexts": f.connection(runs)}
}

func (f *Forge) threadNode(p *pull, t *thread) object {
	var comments []object
	for _, c := range t.comments {
		hunk := fmt.Sprintf("@@ -0,0 +%d,1 @@\n+%s", t.line, t.quote)
		comments = append(comments, commentNode(p, c, object{"state": "SUBMITTED", "diffHunk": hunk}))
	}
	node := object{
		"__typename": "PullRequestReviewThread", "id": fmt.Sprint("PRRT_", t.id), "path": t.path, "line": t.line, "originalLine": t.line,
		"diffSide": "RIGHT", "isOutdated": t.outdated, "isResolved": t.resolved, "comments": f.connection(comments),
	}
	if t.outdated {
		node["line"] = nil
	}
	return node
}

func commentNode(p *pull, c comment, more object) object {
	maps.Copy(more, object{
		"id": fmt.Sprint("C_", c.id), "url": fmt.Sprintf("%s#discussion_r%d", p.URL, c.id), "body": c.body, "createdAt": timeOf(c.id),
		"author": object{"__typename": "User", "login": "reviewer"},
	})
	return more
}
