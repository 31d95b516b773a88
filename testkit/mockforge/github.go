package mockforge

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"sluice/forge"
)

func githubError(w http.ResponseWriter, status int, message string, details ...object) {
	body := object{"message": message, "documentation_url": "https://docs.github.com/rest", "status": strconv.Itoa(status)}
	if details != nil {
		body["errors"] = details
	}
	reply(w, status, body)
}

func githubNotFound(w http.ResponseWriter, _ *http.Request) {
	githubError(w, http.StatusNotFound, "Not Found")
}

func githubInvalid(w http.ResponseWriter, detail object) {
	detail["resource"] = "PullRequest"
	githubError(w, http.StatusUnprocessableEntity, "Validation Failed", detail)
}

func (f *Forge) serveGitHub(w http.ResponseWriter, r *http.Request) {
	host, rest, graphQL := f.Host, "/api/v3", "/api/graphql"
	if f.Host == "github.com" {
		host, rest, graphQL = "api.github.com", "", "/graphql"
	}
	w.Header().Set("X-RateLimit-Remaining", "4999")
	w.Header().Set("X-RateLimit-Reset", fmt.Sprint(time.Now().Add(cmp.Or(f.limit, time.Hour)).Unix()))
	switch {
	case r.Host != host:
		githubNotFound(w, r)
	case token(r) == "" && r.URL.Path != rest+"/user" && r.URL.Path != graphQL: // the repository is private
		githubNotFound(w, r)
	case token(r) != Token || f.loggedOut:
		githubError(w, http.StatusUnauthorized, "Bad credentials")
	case f.limit > 0:
		w.Header().Set("X-RateLimit-Remaining", "0")
		if message := "API rate limit exceeded for user ID 1."; r.URL.Path == graphQL {
			reply(w, http.StatusOK, object{"errors": []object{{"type": "RATE_LIMITED", "message": message}}})
		} else {
			githubError(w, http.StatusForbidden, message)
		}
	case r.URL.Path == graphQL:
		f.serveGraphQL(w, r)
	default:
		http.StripPrefix(rest, f.githubRoutes()).ServeHTTP(w, r)
	}
}

func (f *Forge) githubRoutes() *http.ServeMux {
	mux, repo := http.NewServeMux(), "/repos/"+f.Path
	fixed := func(path string, body object) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, body) })
	}
	mux.HandleFunc("/", githubNotFound)
	fixed("/user", object{"login": "user"})
	fixed(repo, object{"full_name": f.Path, "default_branch": "main"})
	fixed("/repos/"+f.ForkPath, object{"full_name": f.ForkPath, "default_branch": "main", "fork": true})
	var template object
	if path := "/repos/acme/.github/contents/.github/PULL_REQUEST_TEMPLATE.md"; f.template != "" {
		template = object{"url": "https://api.github.com" + path}
		fixed(path, object{"encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(f.template)) + "\n"})
	}
	fixed(repo+"/community/profile", object{"files": object{"pull_request_template": template}})
	for _, each := range f.issues {
		fixed(fmt.Sprintf("%s/issues/%d", repo, each.number), object{
			"number": each.number, "html_url": f.webURL("issues", "", each.number), "title": each.title,
			"body": orNull(each.body), "state": "open",
		})
	}
	for _, p := range f.pulls {
		fixed(fmt.Sprintf("%s/issues/%d", repo, p.Number), object{"number": p.Number, "title": p.Title, "pull_request": object{"html_url": p.URL}})
		fixed(fmt.Sprintf("%s/pulls/%d", repo, p.Number), f.githubPull(p))
	}
	mux.HandleFunc("GET "+repo+"/pulls", f.listGitHubPulls)
	mux.HandleFunc("POST "+repo+"/pulls", f.createGitHubPull)
	mux.HandleFunc("PATCH "+repo+"/pulls/{number}", f.updateGitHubPull)
	mux.HandleFunc("GET "+repo+"/actions/jobs/{id}/logs", func(w http.ResponseWriter, r *http.Request) {
		if c, ok := f.findCheck(number(r, "id")); ok && c.log != "" {
			http.Redirect(w, r, "https://"+logHost+"/"+r.PathValue("id"), http.StatusFound)
		} else {
			githubError(w, http.StatusGone, "Gone")
		}
	})
	return mux
}

func (f *Forge) label(p *pull) string {
	owner, _, _ := strings.Cut(f.source(p), "/")
	return owner + ":" + p.Branch
}

func (f *Forge) githubPull(p *pull) object {
	body := object{
		"number": p.Number, "node_id": fmt.Sprint("PR_", p.Number), "html_url": p.URL, "title": p.Title, "body": orNull(p.Body),
		"state": "closed", "draft": p.Draft, "merged_at": nil,
		"merge_commit_sha": cmp.Or(p.MergeCommit, strings.Repeat("1", 40)), // until the merge, that of a trial
		"head":             object{"label": f.label(p), "ref": p.Branch, "sha": p.Head, "repo": object{"full_name": f.source(p)}},
		"base":             object{"ref": p.Base, "repo": object{"full_name": f.Path}},
	}
	if p.State == forge.Opened {
		body["state"] = "open"
	}
	if p.State == forge.Merged {
		body["merged_at"] = p.updated
	}
	return body
}

func (f *Forge) listGitHubPulls(w http.ResponseWriter, r *http.Request) {
	state, head := cmp.Or(r.FormValue("state"), "open"), r.FormValue("head")
	var found []object
	for _, p := range slices.Backward(f.pulls) {
		// GitHub ignores a head without an owner.
		if body := f.githubPull(p); (state == "all" || state == body["state"]) && (!strings.Contains(head, ":") || head == f.label(p)) {
			found = append(found, body)
		}
	}
	f.replyPage(w, r, found)
}

func githubTakes(w http.ResponseWriter, title, body string) bool {
	switch {
	case title == "":
		githubInvalid(w, object{"field": "title", "code": "missing_field"})
	case utf8.RuneCountInString(title) > 256:
		githubInvalid(w, object{"code": "custom", "message": "title is too long (maximum is 256 characters)"})
	case utf8.RuneCountInString(body) > 65536:
		githubInvalid(w, object{"code": "custom", "message": "body is too long (maximum is 65536 characters)"})
	default:
		return true
	}
	return false
}

func (f *Forge) createGitHubPull(w http.ResponseWriter, r *http.Request) {
	asked, _ := readJSON[struct {
		Title, Body, Base, Head string
		Draft                   bool
	}](r)
	if !githubTakes(w, asked.Title, asked.Body) {
		return
	}
	branch, fromFork := strings.CutPrefix(strings.TrimPrefix(asked.Head, "acme:"), "user:")
	p, err := f.open(Pull{Title: asked.Title, Body: asked.Body, Base: asked.Base, Branch: branch, Draft: asked.Draft, FromFork: fromFork})
	switch {
	case errors.Is(err, errNoBranch):
		githubInvalid(w, object{"field": "head", "code": "invalid"})
	case errors.Is(err, errDuplicate):
		githubInvalid(w, object{"code": "custom", "message": "A pull request already exists for " + f.label(p) + "."})
	case err != nil:
		githubError(w, http.StatusInternalServerError, err.Error())
	default:
		reply(w, http.StatusCreated, f.githubPull(p))
	}
}

func (f *Forge) updateGitHubPull(w http.ResponseWriter, r *http.Request) {
	p := f.findPull(number(r, "number"))
	if p == nil {
		githubNotFound(w, r)
		return
	}
	asked, _ := readJSON[struct{ Title, Body *string }](r)
	if title, body := *cmp.Or(asked.Title, &p.Title), *cmp.Or(asked.Body, &p.Body); githubTakes(w, title, body) {
		p.Title, p.Body = title, body
		f.touch(p)
		reply(w, http.StatusOK, f.githubPull(p))
	}
}

// serveGitHubLog puts the check's output among the lines that GitHub's runner adds.
func (f *Forge) serveGitHubLog(w http.ResponseWriter, r *http.Request) {
	if token(r) != "" {
		f.tb.Error("the client sent its token to the host of the logs")
	}
	id, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
	c, _ := f.findCheck(id)
	log := "##[group]Run \x1b[36;1m" + c.name + "\x1b[0m\n##[endgroup]\n" + strings.TrimSuffix(c.log, "\n") + "\n"
	if c.result == forge.Failed {
		log += "##[error]Process completed with exit code 1.\n"
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprint(w, "\ufeff")
	for line := range strings.Lines(log + "Post job cleanup.\nCleaning up orphan processes\n") {
		fmt.Fprint(w, "2026-01-01T00:00:00.0000000Z "+line)
	}
}
