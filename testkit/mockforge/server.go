package mockforge

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/forge"
)

// logHost is where GitHub sends those who ask for a log.
const logHost = "logs.example.test"

func (f *Forge) certificateFile() string { return filepath.Join(f.dir, "certificate.pem") }

func (f *Forge) certificate() tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	f.must("", err)
	name, _, _ := strings.Cut(f.Host, ":")
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "mock forge"}, DNSNames: []string{name, "api." + name, logHost},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	f.must("", err)
	f.must("", os.WriteFile(f.certificateFile(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o644))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

// listen starts the server, and a proxy that leads every tunnel to it.
func (f *Forge) listen() {
	server := httptest.NewUnstartedServer(f)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{f.certificate()}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // a client that is stopped breaks off its handshake
	server.StartTLS()
	f.tb.Cleanup(server.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		unlock := f.lock()
		offline := f.offline
		unlock()
		if offline {
			return
		}
		inner, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			return
		}
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(inner, client)
			inner.Close()
		}()
		_, _ = io.Copy(client, inner)
	}))
	f.tb.Cleanup(proxy.Close)
	f.proxy = proxy.URL
}

// ServeHTTP answers one request at a time.
func (f *Forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer f.lock()()
	switch {
	case r.Host == logHost:
		f.serveGitHubLog(w, r)
		return
	case strings.HasPrefix(r.URL.Path, "/"+f.Path+".git/"), strings.HasPrefix(r.URL.Path, "/"+f.ForkPath+".git/"):
		f.serveGit(w, r)
		return
	}
	f.requests = append(f.requests, r.Method+" "+r.URL.RequestURI())
	if i := slices.IndexFunc(f.failures, func(each failure) bool { return each.method == r.Method }); i >= 0 {
		w.WriteHeader(f.failures[i].status)
		fmt.Fprint(w, f.failures[i].body)
		f.failures = slices.Delete(f.failures, i, i+1)
	} else if f.Kind == forge.GitLab {
		f.serveGitLab(w, r)
	} else {
		f.serveGitHub(w, r)
	}
}

// object is a JSON object.
type object map[string]any

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

// orNull is how both APIs give a value that is not set.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func readJSON[T any](r *http.Request) (body T, ok bool) {
	err := json.NewDecoder(r.Body).Decode(&body)
	return body, err == nil && strings.HasPrefix(r.Header.Get("Content-Type"), "application/json")
}

func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.PathValue(name))
	return n
}

// token returns the token that a request came with.
func token(r *http.Request) string {
	_, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return cmp.Or(bearer, r.Header.Get("Private-Token"))
}

func (f *Forge) replyPage(w http.ResponseWriter, r *http.Request, items []object) {
	query := r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	page, _ := strconv.Atoi(query.Get("page"))
	size, page = min(cmp.Or(size, 20), f.pageSize), max(page, 1)
	if page*size < len(items) {
		query.Set("page", strconv.Itoa(page+1))
		w.Header().Set("Link", fmt.Sprintf(`<https://%s%s?%s>; rel="next"`, r.Host, r.URL.EscapedPath(), query.Encode()))
		if f.Kind == forge.GitLab {
			w.Header().Set("X-Next-Page", query.Get("page"))
		}
	}
	reply(w, http.StatusOK, append([]object{}, items[min((page-1)*size, len(items)):min(page*size, len(items))]...))
}

func (f *Forge) findCheck(id int) (check, bool) {
	for _, p := range f.pulls {
		if i := slices.IndexFunc(p.checks, func(c check) bool { return c.id == id }); i >= 0 {
			return p.checks[i], true
		}
	}
	return check{}, false
}
