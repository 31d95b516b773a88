package forge

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// Following goes through GraphQL. A poll costs one request there and four in REST, which also doesn't say what is resolved.
const (
	onPull = `($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {`
	morePages     = ` pageInfo { hasNextPage endCursor } `
	commentFields = ` id url body createdAt author { __typename login } `
	threadPage    = morePages + `nodes {` + commentFields + `state diffHunk }`

	statusQuery = `query Status` + onPull + `
    number url title body state isDraft baseRefName headRefName headRefOid mergeable reviewDecision updatedAt totalCommentsCount
    headRepository { nameWithOwner } mergeCommit { oid }
    latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state } }
    commits(last: 1) { nodes { commit { oid statusCheckRollup { state contexts(first: 100, after: $after) {` + morePages + `nodes {
      __typename
      ... on CheckRun { id databaseId name status conclusion detailsUrl title summary
        checkSuite { app { slug } workflowRun { event workflow { name } } } }
      ... on StatusContext { id context state targetUrl description createdAt }
    } } } } } } } } }`
	threadsQuery = `query Threads` + onPull + `list: reviewThreads(first: 50, after: $after) {` + morePages + `nodes {
    id path line originalLine diffSide isOutdated isResolved comments(first: 50) {` + threadPage + `} } } } } }`
	repliesQuery = `query Replies($id: ID!, $after: String) { node(id: $id) {
    ... on PullRequestReviewThread { comments(first: 100, after: $after) {` + threadPage + `} } } }`
	reviewsQuery = `query Reviews` + onPull + `list: reviews(first: 100, after: $after) {` + morePages +
		`nodes {` + commentFields + `state } } } } }`
	remarksQuery = `query Remarks` + onPull + `list: comments(first: 100, after: $after) {` + morePages +
		`nodes {` + commentFields + `isMinimized } } } } }`
	readyMutation = `mutation Ready($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }`
)

type variables struct {
	Owner  string `json:"owner,omitempty"`
	Name   string `json:"name,omitempty"`
	Number int    `json:"number,omitempty"`
	ID     string `json:"id,omitempty"`
	After  string `json:"after,omitempty"`
}

func (g github) pullVariables(url string) (_ variables, what string, _ error) {
	repo, number, what, err := g.locate(url)
	owner, name, _ := strings.Cut(repo.Path, "/")
	return variables{Owner: owner, Name: name, Number: number}, what, err
}

type onePull[T any] struct {
	Repository struct{ PullRequest T }
}

type connection[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// graphQL makes a request. Its failures come with the status 200.
func graphQL[T any](ctx context.Context, g github, query string, vars variables, what string) (data T, _ error) {
	body, err := json.Marshal(struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{query, vars})
	if err != nil {
		return data, err
	}
	answer, err := g.do(ctx, request{method: http.MethodPost, path: "graphql", body: body}, what)
	result, err := decode[struct {
		Data   T
		Errors []struct {
			Type string
			Path []json.RawMessage
		}
	}](g.server, answer, err)
	for _, failure := range result.Errors {
		switch {
		case strings.HasPrefix(failure.Type, "RATE_LIMIT"):
			return data, g.rateLimited(answer)
		case slices.ContainsFunc(failure.Path, func(step json.RawMessage) bool { return string(step) == `"statusCheckRollup"` }):
			// A fine-grained token may not read the checks. The rest still says whether it is merged.
		case failure.Type == "NOT_FOUND":
			return data, g.notFound(what)
		default:
			return data, g.rejected(answer)
		}
	}
	return result.Data, err
}

// allNodes reads a connection to its end, from vars.After on. pick finds it in an answer.
func allNodes[T, Node any](ctx context.Context, g github, query string, vars variables, what string,
	pick func(T) connection[Node],
) (all []Node, _ error) {
	for range maxPages {
		data, err := graphQL[T](ctx, g, query, vars, what)
		if err != nil {
			return nil, err
		}
		page := pick(data)
		all, vars.After = append(all, page.Nodes...), page.PageInfo.EndCursor
		if !page.PageInfo.HasNextPage {
			return all, nil
		}
	}
	return nil, g.endless(what)
}
