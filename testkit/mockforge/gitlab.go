package mockforge

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sluice/forge"
)

const projectID, forkID = 41, 42

func gitlabError(w http.ResponseWriter, status int) {
	reply(w, status, object{"message": fmt.Sprint(status, " ", http.StatusText(status))})
}

func (f *Forge) serveGitLab(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Host != f.Host, token(r) == "" && r.URL.Path != "/api/v4/user": // the project is private
		gitlabError(w, http.StatusNotFound)
	case token(r) != Token || f.loggedOut:
		gitlabError(w, http.StatusUnauthorized)
	case f.limit > 0:
		w.Header().Set("RateLimit-Remaining", "0")
		w.Header().Set("RateLimit-Reset", fmt.Sprint(time.Now().Add(f.limit).Unix()))
		w.Header().Set("Retry-After", fmt.Sprint(int(f.limit.Seconds())))
		http.Error(w, "Retry later", http.StatusTooManyRequests)
	default:
		f.gitlabRoutes().ServeHTTP(w, r)
	}
}

// project returns the number of the project that a request names by number or by encoded path, or 0.
func (f *Forge) project(r *http.Request) int {
	ids := map[string]int{f.Path: projectID, f.ForkPath: forkID, fmt.Sprint(projectID): projectID, fmt.Sprint(forkID): forkID}
	return ids[r.PathValue("project")]
}

func (f *Forge) gitlabRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	// A handler returns false for what it doesn't find.
	handle := func(method, path string, handler func(http.ResponseWriter, *http.Request) bool) {
		mux.HandleFunc(method+" /api/v4/projects/{project}"+path, func(w http.ResponseWriter, r *http.Request) {
			inFork := path == "" || method == http.MethodPost
			if id := f.project(r); id == 0 || id == forkID && !inFork || !handler(w, r) {
				gitlabError(w, http.StatusNotFound)
			}
		})
	}
	onPull := func(method, path string, handler func(http.ResponseWriter, *http.Request, *pull)) {
		handle(method, "/merge_requests/{number}"+path, func(w http.ResponseWriter, r *http.Request) bool {
			p := f.findPull(number(r, "number"))
			if p != nil {
				handler(w, r, p)
			}
			return p != nil
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusNotFound, object{"error": "404 Not Found"})
	})
	mux.HandleFunc("GET /api/v4/user", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, object{"username": "user"}) })
	handle(http.MethodGet, "", f.getProject)
	handle(http.MethodGet, "/issues/{number}", f.getGitLabIssue)
	handle(http.MethodGet, "/merge_requests", f.listMergeRequests)
	handle(http.MethodPost, "/merge_requests", f.createMergeRequest)
	handle(http.MethodGet, "/pipelines/{id}/jobs", f.listJobs)
	handle(http.MethodGet, "/jobs/{id}/trace", f.getTrace)
	onPull(http.MethodGet, "", f.getMergeRequest)
	onPull(http.MethodPut, "", f.updateMergeRequest)
	onPull(http.MethodGet, "/approvals", getApprovals)
	onPull(http.MethodGet, "/reviewers", f.listReviewers)
	onPull(http.MethodGet, "/discussions", f.listDiscussions)
	return mux
}

func (f *Forge) getProject(w http.ResponseWriter, r *http.Request) bool {
	project := object{"id": projectID, "path_with_namespace": f.Path, "merge_requests_template": orNull(f.template)}
	if f.project(r) == forkID {
		project = object{"id": forkID, "path_with_namespace": f.ForkPath, "forked_from_project": project}
	}
	reply(w, http.StatusOK, project)
	return true
}

func (f *Forge) getGitLabIssue(w http.ResponseWriter, r *http.Request) bool {
	i := slices.IndexFunc(f.issues, func(each issue) bool { return each.number == number(r, "number") })
	if i < 0 {
		return false
	}
	each := f.issues[i]
	reply(w, http.StatusOK, object{
		"iid": each.number, "web_url": f.webURL("", "issues", each.number), "title": each.title,
		"description": orNull(each.body), "state": "opened",
	})
	return true
}

// mergeRequest is how a list has it. A squash is merged as a fast-forward, which makes no merge commit.
func (f *Forge) mergeRequest(p *pull) object {
	body := object{
		"id": 9000 + p.Number, "iid": p.Number, "web_url": p.URL, "title": p.Title, "description": orNull(p.Body), "draft": p.Draft,
		"state": p.State, "source_branch": p.Branch, "target_branch": p.Base, "source_project_id": projectID, "target_project_id": projectID,
		"sha": p.Head, "merge_commit_sha": orNull(p.MergeCommit), "squash_commit_sha": nil, "updated_at": p.updated,
		"has_conflicts": f.conflicts(p), "detailed_merge_status": "mergeable", "reviewers": []object{},
	}
	notes := 0
	for _, t := range p.threads {
		notes += len(t.comments)
	}
	body["user_notes_count"] = notes
	if p.State == forge.Opened {
		body["state"] = "opened"
	}
	if p.Draft {
		body["title"], body["detailed_merge_status"] = "Draft: "+p.Title, "draft_status"
	}
	if p.FromFork {
		body["source_project_id"] = forkID
	}
	if p.squashed {
		body["merge_commit_sha"], body["squash_commit_sha"] = nil, p.MergeCommit
	}
	if p.review != "" {
		body["reviewers"] = []object{reviewer}
	}
	return body
}

func (f *Forge) getMergeRequest(w http.ResponseWriter, _ *http.Request, p *pull) {
	body := f.mergeRequest(p)
	body["head_pipeline"] = f.pipeline(p)
	reply(w, http.StatusOK, body)
}

func (f *Forge) listMergeRequests(w http.ResponseWriter, r *http.Request) bool {
	state, branch := cmp.Or(r.FormValue("state"), "all"), r.FormValue("source_branch")
	var found []object
	for _, p := range slices.Backward(f.pulls) {
		if body := f.mergeRequest(p); (state == "all" || state == fmt.Sprint(body["state"])) && (branch == "" || branch == p.Branch) {
			found = append(found, body)
		}
	}
	f.replyPage(w, r, found)
	return true
}

var (
	draftTitle  = regexp.MustCompile(`(?i)^(draft:|\[draft\]|\(draft\))\s*`)
	quickAction = regexp.MustCompile(`(?mi)^/(merge|close|approve|assign|label|ready|draft|target_branch)( .*)?$`)
)

// setText takes the draft's mark from the title and the quick actions from the description.
func setText(w http.ResponseWriter, p *Pull, title, description *string) bool {
	if title != nil {
		if *title == "" || utf8.RuneCountInString(*title) > 255 {
			reply(w, http.StatusBadRequest, object{"message": object{"title": []string{"is blank or too long (maximum is 255 characters)"}}})
			return false
		}
		p.Title, p.Draft = draftTitle.ReplaceAllString(*title, ""), draftTitle.MatchString(*title)
	}
	if description != nil {
		p.Commands = append(p.Commands, quickAction.FindAllString(*description, -1)...)
		p.Body = strings.TrimSpace(quickAction.ReplaceAllString(*description, ""))
	}
	return true
}

func (f *Forge) createMergeRequest(w http.ResponseWriter, r *http.Request) bool {
	asked, ok := readJSON[struct {
		Title, Description string
		Source             string `json:"source_branch"`
		Target             string `json:"target_branch"`
		TargetProject      int    `json:"target_project_id"`
	}](r)
	if !ok {
		gitlabError(w, http.StatusUnsupportedMediaType)
		return true
	}
	if cmp.Or(asked.TargetProject, f.project(r)) != projectID {
		return false
	}
	fields := Pull{Base: asked.Target, Branch: asked.Source, FromFork: f.project(r) == forkID}
	if !setText(w, &fields, &asked.Title, &asked.Description) {
		return true
	}
	switch p, err := f.open(fields); {
	case errors.Is(err, errNoBranch):
		reply(w, http.StatusBadRequest, object{"message": object{"source_branch": []string{"does not exist"}}})
	case errors.Is(err, errDuplicate):
		message := fmt.Sprintf("Another open merge request already exists for this source branch: !%d", p.Number)
		reply(w, http.StatusConflict, object{"message": []string{message}})
	case err != nil:
		reply(w, http.StatusInternalServerError, object{"message": err.Error()})
	default:
		reply(w, http.StatusCreated, f.mergeRequest(p))
	}
	return true
}

func (f *Forge) updateMergeRequest(w http.ResponseWriter, r *http.Request, p *pull) {
	if asked, ok := readJSON[struct{ Title, Description *string }](r); !ok {
		gitlabError(w, http.StatusUnsupportedMediaType)
	} else if setText(w, &p.Pull, asked.Title, asked.Description) {
		f.touch(p)
		f.getMergeRequest(w, r, p)
	}
}
