package forge

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/plain"
)

const answerLimit = 32 << 20

type request struct {
	method string
	path   string // under the API's root, with its query; every part of it is checked or escaped
	body   []byte // JSON
	log    bool   // the answer is text of any length, whose end is wanted
}

type response struct {
	status int
	header http.Header
	body   []byte
	cut    bool // body lacks its beginning
}

// ends is a writer that keeps the start of what it is given, and at least limit bytes of its end.
type ends struct {
	limit      int
	start, end []byte
	dropped    bool
}

func (e *ends) Write(p []byte) (int, error) {
	const startLimit = 64 << 10
	n := min(len(p), startLimit-len(e.start))
	e.start, e.end = append(e.start, p[:n]...), append(e.end, p[n:]...)
	if len(e.end) > 2*e.limit {
		e.end, e.dropped = e.end[:copy(e.end, e.end[len(e.end)-e.limit:])], true
	}
	return len(p), nil
}

// parseResponse reads what "api --include" prints. The body is decoded already, so net/http would misread it by its headers.
func parseResponse(out *ends) (response, bool) {
	reader := textproto.NewReader(bufio.NewReader(io.MultiReader(bytes.NewReader(out.start), bytes.NewReader(out.end))))
	line, _ := reader.ReadLine()
	words := strings.Fields(line)
	if len(words) < 2 || !strings.HasPrefix(line, "HTTP/") {
		return response{}, false
	}
	status, _ := strconv.Atoi(words[1])
	header, err := reader.ReadMIMEHeader()
	answer := response{status: status, header: http.Header(header), body: out.end, cut: out.dropped}
	if !out.dropped {
		answer.body, _ = io.ReadAll(reader.R)
	}
	return answer, err == nil && status != 0
}

// exhausted reports whether the headers say that no request is left.
func (r response) exhausted() bool {
	return r.header.Get("Retry-After") != "" || r.header.Get("X-RateLimit-Remaining") == "0"
}

// retryAfter reads a rate limit's end, by the server's clock. Where none is given, GitHub asks for a minute.
func (r response) retryAfter() time.Duration {
	now, err := http.ParseTime(r.header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	reset := r.header.Get("RateLimit-Reset")
	if r.header.Get("X-RateLimit-Remaining") == "0" {
		reset = r.header.Get("X-RateLimit-Reset")
	}
	delay := time.Minute
	if seconds, err := strconv.ParseInt(r.header.Get("Retry-After"), 10, 32); err == nil {
		delay = time.Duration(seconds) * time.Second
	} else if epoch, err := strconv.ParseInt(reset, 10, 64); err == nil {
		delay = time.Unix(epoch, 0).Sub(now)
	}
	return min(max(delay, time.Second), time.Hour)
}

// reason gathers an error's words from the shapes that the two APIs give them.
func (r response) reason() string {
	var body struct {
		Message, Errors, Error json.RawMessage
		Description            json.RawMessage `json:"error_description"`
	}
	_ = json.Unmarshal(r.body, &body) // a proxy's HTML has no words worth showing
	said := slices.Concat(words(body.Message), words(body.Errors), words(body.Error), words(body.Description))
	text := cmp.Or(strings.Join(said, ": "), strconv.Itoa(r.status)+" "+http.StatusText(r.status))
	return plain.Clip(plain.Line(strings.TrimSuffix(text, ".")), 400)
}

func words(raw json.RawMessage) (said []string) {
	var (
		text   string
		list   []json.RawMessage
		fields map[string]json.RawMessage
	)
	switch {
	case json.Unmarshal(raw, &text) == nil && text != "":
		return []string{text}
	case json.Unmarshal(raw, &list) == nil:
		for _, each := range list {
			said = append(said, words(each)...)
		}
	case json.Unmarshal(raw, &fields) != nil:
	case fields["message"] != nil:
		return words(fields["message"])
	case fields["code"] != nil:
		return []string{strings.Join(append(words(fields["field"]), words(fields["code"])...), " is ")}
	default:
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			said = append(said, name+" "+strings.Join(words(fields[name]), ", "))
		}
	}
	return said
}
