package ecosystem

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"sluice/mergegate/ecosystem/testfile"
)

// choice is what to do with one key of a settings file.
type choice int

const (
	keep    choice = iota // the task's value stays
	restore               // the base's value comes back
	descend               // each key inside it is decided by itself
	shrink                // a list: the base's comes back if the task took an entry out
)

// policy decides on a key, given by its path from the top of the file.
type policy func(key []string) choice

// table is a settings file, as the decoders of JSON and TOML give it.
type table = map[string]any

// restoreTable changes now in place, and returns the keys that it put back.
func restoreTable(old, now table, at []string, decide policy) (restored [][]string) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		key := append(slices.Clone(at), name)
		if reflect.DeepEqual(old[name], now[name]) {
			continue
		}
		before, wasTable := old[name].(table)
		after, isTable := now[name].(table)
		switch choice := decide(key); {
		case choice == keep, choice == shrink && !lostEntry(old[name], now[name]):
		case choice == descend && (wasTable || old[name] == nil) && (isTable || now[name] == nil):
			if after == nil {
				after = table{}
			}
			if inner := restoreTable(before, after, key, decide); len(inner) > 0 {
				now[name], restored = after, append(restored, inner...)
			}
		case old[name] == nil:
			delete(now, name)
			restored = append(restored, key)
		default:
			now[name], restored = old[name], append(restored, key)
		}
	}
	return restored
}

func lostEntry(old, now any) bool {
	before, wasList := old.([]any)
	after, _ := now.([]any)
	if !wasList {
		return old != nil
	}
	return slices.ContainsFunc(before, func(entry any) bool {
		return !slices.ContainsFunc(after, func(other any) bool { return reflect.DeepEqual(entry, other) })
	})
}

// format restores the keys that a policy names, in a file of one syntax.
type format func(old, now string, decide policy) (text string, restored [][]string)

// wholeFile stands for the keys of a file that could not be read.
var wholeFile = [][]string{nil}

func restoreTOML(old, now string, decide policy) (string, [][]string) {
	before, after := table{}, table{}
	if toml.Unmarshal([]byte(strings.TrimPrefix(old, bom)), &before) != nil ||
		toml.Unmarshal([]byte(strings.TrimPrefix(now, bom)), &after) != nil {
		return old, wholeFile
	}
	restored := restoreTable(before, after, nil, decide)
	text, err := toml.Marshal(after)
	if err != nil {
		return old, wholeFile
	}
	return string(text), restored
}

var trailingComma = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`,(\s*[}\]])`) })

// strictJSON takes out comments and trailing commas, which tsconfig.json may have.
func strictJSON(text string) string {
	if text = strings.TrimPrefix(text, bom); json.Valid([]byte(text)) {
		return text
	}
	if text = trailingComma().ReplaceAllString(testfile.WithoutComments(text), "$1"); strings.TrimSpace(text) == "" {
		return "{}"
	}
	return text
}

// restoreJSON edits the text in place, because a check of the formatting may read it.
func restoreJSON(old, now string, decide policy) (string, [][]string) {
	before, after, text := table{}, table{}, strictJSON(now)
	if json.Unmarshal([]byte(strictJSON(old)), &before) != nil || json.Unmarshal([]byte(text), &after) != nil || after == nil {
		return old, wholeFile
	}
	restored := restoreTable(before, after, nil, decide)
	for _, key := range restored {
		text = copyMember(strictJSON(old), text, key)
	}
	return text, restored
}

// member is a key of a JSON object. It starts after the comma or brace before it.
type member struct {
	name              string
	start, value, end int
}

func membersOf(object string) (members []member) {
	decoder := json.NewDecoder(strings.NewReader(object))
	if _, err := decoder.Token(); err != nil {
		return nil
	}
	for start := int(decoder.InputOffset()); decoder.More(); {
		name, err := decoder.Token()
		var value json.RawMessage
		if err != nil || decoder.Decode(&value) != nil {
			break
		}
		end := int(decoder.InputOffset())
		text, _ := name.(string)
		members = append(members, member{text, start, end - len(value), end})
		start = end + strings.IndexByte(object[end:], ',') + 1
	}
	return members
}

// copyMember gives the object to what the object from has at key, or nothing.
func copyMember(from, to string, key []string) string {
	find := func(object string) (found member, ok bool) {
		for _, m := range membersOf(object) {
			if m.name == key[0] {
				found, ok = m, true // of two, the last one counts
			}
		}
		return found, ok
	}
	old, had := find(from)
	now, has := find(to)
	oldValue := "{}"
	if had {
		oldValue = from[old.value:old.end]
	}
	switch members := membersOf(to); {
	case has && len(key) > 1 && to[now.value] == '{':
		return to[:now.value] + copyMember(oldValue, to[now.value:now.end], key[1:]) + to[now.end:]
	case has && had:
		return to[:now.value] + oldValue + to[now.end:]
	case has && len(members) == 1:
		return "{}"
	case has && now == members[0]:
		return copyMember(from, to[:now.start]+to[members[1].start:], key)
	case has:
		return copyMember(from, to[:now.start-1]+to[now.end:], key)
	case !had:
		return to
	case len(members) == 0:
		return "{" + from[old.start:old.end] + "\n}"
	default:
		end := members[len(members)-1].end
		return to[:end] + "," + from[old.start:old.end] + to[end:]
	}
}

func readINI(text string) table {
	file, section, key := table{"": table{}}, "", ""
	for line := range strings.Lines(strings.TrimPrefix(text, bom)) {
		content, values := strings.TrimSpace(line), file[section].(table)
		switch previous, continues := values[key].(string); {
		case content == "" || content[0] == '#' || content[0] == ';':
		case continues && (line[0] == ' ' || line[0] == '\t'):
			values[key] = previous + "\n    " + content
		case content[0] == '[':
			section, _, _ = strings.Cut(content[1:], "]")
			if key = ""; file[section] == nil {
				file[section] = table{}
			}
		default:
			at := strings.IndexByte(content, '=')
			if colon := strings.IndexByte(content, ':'); colon >= 0 && section != "" && (at < 0 || colon < at) {
				at = colon
			}
			if key = content; at < 0 {
				values[key] = "true"
			} else {
				key = strings.TrimSpace(content[:at])
				values[key] = strings.TrimSpace(content[at+1:])
			}
		}
	}
	return file
}

func restoreINI(old, now string, decide policy) (string, [][]string) {
	after := readINI(now)
	restored := restoreTable(readINI(old), after, nil, decide)
	var text strings.Builder
	for _, section := range slices.Sorted(maps.Keys(after)) {
		if section != "" {
			text.WriteString("[" + section + "]\n")
		}
		values, _ := after[section].(table)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			value, _ := values[key].(string)
			text.WriteString(key + "=" + value + "\n")
		}
	}
	return text.String(), restored
}
