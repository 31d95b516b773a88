package forge

import (
	"context"
	"regexp"
	"strings"

	"sluice/plain"
	"sluice/worktree"
)

// Where each forge looks for its default template, in its order. A directory of templates has no default on GitHub.
var (
	githubTemplates = []*regexp.Regexp{
		regexp.MustCompile(`(?i)^\.github/pull_request_template(\.md|\.txt)?$`),
		regexp.MustCompile(`(?i)^pull_request_template(\.md|\.txt)?$`),
		regexp.MustCompile(`(?i)^docs/pull_request_template(\.md|\.txt)?$`),
	}
	gitlabTemplates = []*regexp.Regexp{regexp.MustCompile(`(?i)^\.gitlab/merge_request_templates/default\.md$`)}
)

func (s server) committedTemplate(ctx context.Context, commit worktree.OID, places []*regexp.Regexp) (string, error) {
	files, err := s.repo.Files(ctx, commit)
	if err != nil {
		return "", err
	}
	for _, place := range places {
		for _, file := range files {
			if place.MatchString(file.Path) {
				data, err := s.repo.Blob(ctx, file.Blob)
				return templateText(data), err
			}
		}
	}
	return "", nil
}

func templateText(data []byte) string {
	text, _ := plain.Decode(data)
	return plain.Text(strings.TrimSpace(text))
}
