package worktree

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// tagRefs keeps the objects of a task's annotated tags, to which no commit can lead, for as long as it has a snapshot.
const tagRefs = "refs/sluice/tags/"

// peelTags replaces each tag in s.Refs by its commit, which a snapshot can have as a
// parent, and drops those that have none. What they named before goes to s.TagObjects.
func (t *Tree) peelTags(ctx context.Context, s *Snapshot) {
	var question strings.Builder
	tags := refs{}
	for name, value := range s.Refs {
		if strings.HasPrefix(name, "refs/tags/") {
			question.WriteString(string(value) + "^{commit} " + name + "\n" + string(value) + "^{} whole:" + name + "\n")
			tags[name] = value
			delete(s.Refs, name)
		}
	}
	if len(tags) == 0 {
		return
	}
	out, _ := t.git.input(question.String()).output(ctx, "cat-file", "--batch-check=%(objectname) %(rest)")
	peeled := parseRefs(out)
	for name, value := range tags {
		if peeled[name] != "" {
			s.Refs[name] = peeled[name]
		}
		if peeled[name] == value || peeled["whole:"+name] == "" {
			delete(tags, name)
		}
	}
	if len(tags) > 0 {
		s.TagObjects = tags
	}
}

// keepTagObjects copies a snapshot's tag objects to the user's repository, and puts a ref on each.
func (t *Tree) keepTagObjects(ctx context.Context, s Snapshot) error {
	if len(s.TagObjects) == 0 {
		return nil
	}
	prefix := tagRefs + refName(t.name()) + "/"
	kept, err := t.repo.git.oids(ctx, "for-each-ref", "--format=%(objectname)", prefix)
	objects := slices.Compact(slices.Sorted(maps.Values(s.TagObjects)))
	objects = slices.DeleteFunc(objects, func(object OID) bool { return slices.Contains(kept, object) })
	if err != nil || len(objects) == 0 {
		return err
	}
	var updates strings.Builder
	for _, object := range objects {
		removeIfStale(t.repo.CommonDir + "/" + prefix + string(object) + ".lock")
		updates.WriteString("update " + prefix + string(object) + " " + string(object) + "\n")
	}
	return t.repo.copyObjects(ctx, objectCopy{source: t.Objects(), tips: objects, refs: prefix + "*", setRefs: func() error {
		return t.repo.git.input(updates.String()).run(ctx, "update-ref", "--stdin")
	}})
}

// keptTagObjects returns those of a snapshot's tag objects that the repository still has.
func (r *Repo) keptTagObjects(ctx context.Context, s Snapshot) (refs, error) {
	if len(s.TagObjects) == 0 {
		return refs{}, nil
	}
	var question strings.Builder
	for name, object := range s.TagObjects {
		question.WriteString(string(object) + " " + name + "\n")
	}
	out, err := r.git.input(question.String()).output(ctx, "cat-file", "--batch-check=%(objectname) %(rest)")
	found := parseRefs(out)
	delete(found, "missing")
	return found, err
}

// forgetTagObjects deletes the refs of keepTagObjects. task is spelled as in a ref.
func (r *Repo) forgetTagObjects(ctx context.Context, task string) error {
	listed, err := r.git.output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", tagRefs+task+"/")
	if err != nil {
		return err
	}
	return r.deleteRefs(ctx, parseRefs(listed))
}
