package role

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sluice/plain"
)

// The limits of the return contract.
const (
	MaxFindings   = 3
	MaxOpenWords  = 75
	MaxAnswerSize = 256 << 10
	maxTextSize   = 2 << 10 // of one reason, recommendation or note
	maxObjects    = 200     // places in an answer that are tried as JSON
)

// Status is how a role judged, or that it didn't.
type Status string

// The statuses. A role answers with one of the first three.
const (
	Pass    Status = "pass"
	Blocked Status = "blocked" // it could not judge
	Fail    Status = "fail"
	Failed  Status = "failed" // the call broke, or its answer broke the contract
)

// Answer is what one role said. Its text is safe to print.
type Answer struct {
	Status         Status    `json:"status"`
	Findings       []Finding `json:"findings"` // null if the role failed
	Recommendation string    `json:"recommendation"`
	Open           string    `json:"open"`
	Error          string    `json:"error,omitempty"` // why it failed
}

// Finding is something wrong at one place.
type Finding struct {
	Path      string   `json:"path"`
	Line      int      `json:"line"` // in the new file; 0 for the file as a whole
	Reason    string   `json:"reason"`
	Outside   bool     `json:"outside_diff,omitempty"`
	Reviewers []string `json:"reviewers,omitempty"` // who found it, once folded
}

// String words the finding: "server/x.go:12: the token is logged".
func (f Finding) String() string {
	place := f.Path
	if f.Line > 0 {
		place += fmt.Sprint(":", f.Line)
	}
	if f.Outside {
		place += " (outside the diff)"
	}
	return place + ": " + f.Reason
}

// Summary words the answer in one line.
func (a Answer) Summary() string {
	if a.Status == Failed {
		return "failed: " + a.Error
	}
	return fmt.Sprintf("%s: %s", a.Status, a.Recommendation)
}

// reply is an answer with the fields that single roles add.
type reply struct {
	Answer
	extras
	text string
}

type extras struct {
	Criteria []struct {
		Status string `json:"status"`
		Reason string `json:"reason"`
	} `json:"criteria"`
	Winner string `json:"winner"`
	Plan   string `json:"plan"`
}

var patterns = sync.OnceValue(func() (p struct{ object, sentenceEnd, fencedPlan, label *regexp.Regexp }) {
	p.object = regexp.MustCompile(`\{\s*"`)
	p.sentenceEnd = regexp.MustCompile(`[^.\s]{2}[.!?]\s+\p{Lu}`)
	p.fencedPlan = regexp.MustCompile("(?ms)^```+toml[ \t]*\r?\n(.*?)^```+[ \t]*\r?$")
	p.label = regexp.MustCompile(`\b(?i:candidate) ([A-Z])\b`)
	return p
})

// parse finds the answer among whatever prose surrounds it.
func parse(text string) (reply, error) {
	if strings.TrimSpace(text) == "" {
		return reply{}, errors.New("it is empty")
	} else if len(text) > MaxAnswerSize {
		return reply{}, fmt.Errorf("it is past the limit of %s", plain.Size(MaxAnswerSize))
	}
	var found reply
	problem, next := errors.New("it holds no JSON object with a status"), 0
	for _, at := range patterns().object.FindAllStringIndex(text, maxObjects) {
		var object map[string]json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(text[at[0]:]))
		if at[0] < next || decoder.Decode(&object) != nil {
			continue
		}
		next = at[0] + int(decoder.InputOffset())
		if object["status"] == nil {
			continue
		}
		answer, err := hold([]byte(text[at[0]:next]))
		switch {
		case err != nil && answer.Status == "" && found.Status != "":
		case err != nil && answer.Status == "":
			problem = err
		case found.Status != "" && found.Status != answer.Status:
			// One of them may be quoted from the diff, and nothing tells which.
			return reply{}, errors.New("it holds two objects with different statuses")
		default:
			found, problem = answer, err
		}
	}
	found.text = text
	return found, problem
}

// hold checks one object against the contract. It returns a valid status even
// if the rest is wrong.
func hold(object []byte) (reply, error) {
	var given struct {
		Status   string `json:"status"`
		Findings []struct {
			Path   string          `json:"path"`
			Line   json.RawMessage `json:"line"`
			Reason string          `json:"reason"`
		} `json:"findings"`
		Recommendation string `json:"recommendation"`
		Open           string `json:"open"`
		extras
	}
	err := json.Unmarshal(object, &given)
	status := Status(strings.ToLower(strings.TrimSpace(given.Status)))
	if !slices.Contains([]Status{Pass, Blocked, Fail}, status) {
		return reply{}, errors.New("its status is not pass, blocked or fail")
	}
	r := reply{extras: given.extras, Answer: Answer{
		Status: status, Findings: []Finding{}, Recommendation: tidy(given.Recommendation), Open: tidy(given.Open),
	}}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return r, fmt.Errorf("its %s has the wrong type", wrong.Field)
	}
	switch {
	case len(given.Findings) > MaxFindings:
		return r, fmt.Errorf("it has %d findings, past the limit of %d", len(given.Findings), MaxFindings)
	case r.Recommendation == "":
		return r, errors.New("it has no recommendation")
	case patterns().sentenceEnd.MatchString(r.Recommendation) || len(r.Recommendation) > maxTextSize:
		return r, errors.New("its recommendation is more than one sentence")
	case len(strings.Fields(r.Open)) > MaxOpenWords || len(r.Open) > maxTextSize:
		return r, fmt.Errorf("its open note is past the limit of %d words", MaxOpenWords)
	}
	for _, f := range given.Findings {
		finding := Finding{Path: plain.Line(strings.TrimSpace(f.Path)), Reason: tidy(f.Reason)}
		if finding.Path == "" || finding.Reason == "" {
			return r, errors.New("a finding lacks its path or its reason")
		} else if len(finding.Path)+len(finding.Reason) > maxTextSize {
			return r, fmt.Errorf("a finding is past the limit of %s", plain.Size(maxTextSize))
		}
		// "12" and "12-14" are read as line 12; anything else as the whole file.
		_, _ = fmt.Sscanf(strings.Trim(string(f.Line), `"`), "%d", &finding.Line)
		finding.Line = max(finding.Line, 0)
		r.Findings = append(r.Findings, finding)
	}
	return r, nil
}

func tidy(text string) string { return plain.Line(strings.Join(strings.Fields(text), " ")) }

// placed spells each finding's path as the diff does, or marks it as outside.
func (a Answer) placed(paths []string) Answer {
	for i, finding := range a.Findings {
		name := path.Clean(finding.Path)
		a.Findings[i].Outside = true
		for _, spelling := range []string{name, strings.TrimPrefix(name, "b/"), strings.TrimPrefix(name, "a/")} {
			if slices.ContainsFunc(paths, func(changed string) bool { return plain.Line(changed) == spelling }) {
				a.Findings[i].Path, a.Findings[i].Outside = spelling, false
				break
			}
		}
	}
	return a
}
