package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/ownership"
	"sluice/plain"
)

// Which tasks wait for which, and so which may not share a path.

// upstreams gives, for each task, all that it waits for however many hops away.
func upstreams(tasks []Task) map[string]map[string]bool {
	after := map[string][]string{}
	for _, task := range tasks {
		after[task.Name] = task.After
	}
	all := map[string]map[string]bool{}
	for _, task := range tasks {
		seen := map[string]bool{}
		for queue := slices.Clone(task.After); len(queue) > 0; queue = queue[1:] {
			if !seen[queue[0]] {
				seen[queue[0]] = true
				queue = append(queue, after[queue[0]]...)
			}
		}
		all[task.Name] = seen
	}
	return all
}

// Waves numbers tasks from 1 by how many of them must go before.
func Waves(tasks []Task) map[string]int {
	upstream := upstreams(tasks)
	// Whatever a task waits for has fewer upstream than it has.
	sorted := slices.SortedStableFunc(slices.Values(tasks), func(a, b Task) int { return len(upstream[a.Name]) - len(upstream[b.Name]) })
	waves := map[string]int{}
	for _, task := range sorted {
		wave := 0
		for _, name := range task.After {
			wave = max(wave, waves[name])
		}
		waves[task.Name] = wave + 1
	}
	return waves
}

// checkOrder checks that after names real tasks and goes round no cycle.
func (r *reading) checkOrder(existing []string) {
	names := slices.Clone(existing)
	for i, task := range r.Tasks {
		if twin := slices.IndexFunc(r.Tasks, func(t Task) bool { return SameName(t.Name, task.Name) }); twin < i {
			r.add(r.where["task/"+task.Name].at("name"), "%s and %s would share a directory on some systems. Rename one.", r.Tasks[twin].Name, task.Name)
		}
		names = append(names, task.Name)
	}
	for _, task := range r.Tasks {
		for n, name := range task.After {
			if !r.full() && !slices.Contains(names, name) {
				r.add(r.where["task/"+task.Name].at("after").item(n), "%s comes after an unknown task, %.60q. Did you mean %q?", task.Name, name, nearest(name, names))
			}
		}
	}
	if len(r.list) > 0 {
		return
	}
	upstream := upstreams(r.Tasks)
	for _, task := range r.Tasks {
		if !upstream[task.Name][task.Name] {
			continue
		}
		var cycle []string
		for _, other := range r.Tasks {
			if upstream[task.Name][other.Name] && upstream[other.Name][task.Name] {
				cycle = append(cycle, other.Name)
			}
		}
		r.add(r.where["task/"+task.Name].at("after"), "after has a cycle: %s wait for each other, so none could start. Take one link out.", strings.Join(cycle, ", "))
		return
	}
}

// CheckMaps refuses added tasks whose maps overlap each other's, or that of an
// unmerged task that can run at the same time.
func (p *Plan) CheckMaps(added, unmerged []Task) error {
	var found problems
	p.overlaps(added, unmerged, func(_ Task, message string) { found.add(keyPos{}, "%s", message) })
	return found.err()
}

func (p *Plan) overlaps(added, unmerged []Task, report func(Task, string)) {
	all := slices.Concat(unmerged, added)
	upstream := upstreams(all)
	files := map[string]bool{}
	search := ownership.NewSearch(slices.Concat(p.Shared, p.reserved()), func(path string) bool {
		if _, known := files[path]; !known {
			info, err := os.Lstat(filepath.Join(p.Sources.Root, path))
			files[path] = err == nil && !info.IsDir()
		}
		return files[path]
	})
	areas := make([]ownership.Area, len(all))
	for i, task := range all {
		areas[i] = task.Map().Area()
		if i < len(unmerged) {
			continue
		}
		for j, other := range all[:i] {
			if task.Name == other.Name || upstream[task.Name][other.Name] || upstream[other.Name][task.Name] ||
				task.Rivals != "" && task.Rivals == other.Rivals {
				continue
			}
			witness, err := search.Overlap(areas[j], areas[i])
			if err != nil {
				report(task, err.Error()+".")
				return
			}
			if witness != "" {
				report(task, fmt.Sprintf("the owned paths of %s and %s overlap: both would own %s. Narrow one, list the path under shared, or start one after the other.",
					other.Name, task.Name, plain.Line(witness)))
				break
			}
		}
	}
}
