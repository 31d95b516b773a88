package forge

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
)

// WithoutClient returns f with its requests going straight to a handler.
func WithoutClient(f Forge, handler http.Handler, token string) Forge {
	var s server
	root := "https://" + f.Route().Target.Host + "/api/v4/"
	switch f := f.(type) {
	case github:
		s, root = f.server, "https://api.github.com/"
	case gitlab:
		s = f.server
	}
	s.send = func(_ context.Context, r request) (response, error) {
		asked, answer := httptest.NewRequest(r.method, root+r.path, bytes.NewReader(r.body)), httptest.NewRecorder()
		asked.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		handler.ServeHTTP(answer, asked)
		if location := answer.Header().Get("Location"); location != "" {
			answer = httptest.NewRecorder()
			handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, location, nil))
		}
		return response{status: answer.Code, header: answer.Header(), body: answer.Body.Bytes()}, nil
	}
	return assemble(s, client{})
}
