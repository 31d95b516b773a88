package mockforge

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"sluice/forge"
)

var (
	reviewer       = object{"id": 2, "username": "reviewer"}
	gitlabStatuses = map[forge.Result]string{forge.Running: "running", forge.Failed: "failed", forge.Passed: "success"}
)

// pipeline is that of the last commit that had one, which after a push is not the head.
func (f *Forge) pipeline(p *pull) object {
	if len(p.checks) == 0 {
		return nil
	}
	commit := p.checks[len(p.checks)-1].commit
	id := p.checks[slices.IndexFunc(p.checks, func(c check) bool { return c.commit == commit })].id
	return object{
		"id": id, "project_id": projectID, "sha": commit, "ref": p.Branch, "status": gitlabStatuses[sum(p.latestRuns(commit))],
		"web_url": f.webURL("", "pipelines", id), "yaml_errors": nil,
	}
}

// latestRuns lists the last run of each check on a commit, newest first.
func (p *pull) latestRuns(commit string) (runs []check) {
	for _, c := range slices.Backward(p.checks) {
		if c.commit == commit && !slices.ContainsFunc(runs, func(later check) bool { return later.name == c.name }) {
			runs = append(runs, c)
		}
	}
	return runs
}

func (f *Forge) listJobs(w http.ResponseWriter, r *http.Request) bool {
	for _, p := range f.pulls {
		i := slices.IndexFunc(p.checks, func(c check) bool { return c.id == number(r, "id") })
		if i < 0 {
			continue
		}
		var jobs []object
		for _, c := range p.latestRuns(p.checks[i].commit) {
			jobs = append(jobs, object{
				"id": c.id, "name": c.name, "stage": "test", "status": gitlabStatuses[c.result], "allow_failure": false,
				"web_url": f.webURL("", "jobs", c.id),
			})
		}
		f.replyPage(w, r, jobs)
		return true
	}
	return false
}

// getTrace puts the check's output among the lines that GitLab's runner adds.
func (f *Forge) getTrace(w http.ResponseWriter, r *http.Request) bool {
	c, ok := f.findCheck(number(r, "id"))
	if !ok || c.log == "" {
		return false
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprintf(w, "section_start:1767225600:step_script\r\x1b[0K\x1b[32;1m$ %s\x1b[0;m\n%s\nsection_end:1767225601:step_script\r\x1b[0K\n",
		c.name, strings.TrimSuffix(c.log, "\n"))
	if c.result == forge.Failed {
		fmt.Fprint(w, "\x1b[31;1mERROR: Job failed: exit code 1\n\x1b[0;m\n")
	}
	return true
}

func getApprovals(w http.ResponseWriter, _ *http.Request, p *pull) {
	by := []object{}
	if p.review == forge.Approved {
		by = append(by, object{"user": reviewer})
	}
	// With no approval required, GitLab calls every merge request approved.
	reply(w, http.StatusOK, object{"approved": true, "approvals_required": 0, "approvals_left": 0, "approved_by": by})
}

func (f *Forge) listReviewers(w http.ResponseWriter, r *http.Request, p *pull) {
	var reviewers []object
	if state := map[forge.Review]string{forge.Approved: "approved", forge.ChangesRequested: "requested_changes"}[p.review]; state != "" {
		reviewers = append(reviewers, object{"user": reviewer, "state": state})
	}
	f.replyPage(w, r, reviewers)
}

func (f *Forge) listDiscussions(w http.ResponseWriter, r *http.Request, p *pull) {
	var discussions []object
	for _, t := range p.threads {
		var notes []object
		for _, c := range t.comments {
			note := object{"id": c.id, "body": c.body, "author": reviewer, "created_at": timeOf(c.id), "system": false, "resolved": t.resolved}
			if t.path != "" {
				note["type"], note["position"] = "DiffNote", object{
					"position_type": "text", "head_sha": t.commit, "old_path": t.path, "new_path": t.path, "old_line": nil, "new_line": t.line,
				}
			}
			if c.body != "" {
				notes = append(notes, note)
			}
		}
		if t.verdict != "" {
			notes = append(notes, object{"id": t.id, "body": t.verdict, "author": reviewer, "created_at": timeOf(t.id), "system": true})
		}
		discussions = append(discussions, object{"id": fmt.Sprintf("%040x", t.id), "individual_note": t.path == "", "notes": notes})
	}
	f.replyPage(w, r, discussions)
}
