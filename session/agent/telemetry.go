package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sluice/safe"
)

const secretHeader = "x-sluice-secret"

// attributes are those of one OpenTelemetry log record.
type attributes map[string]string

func (a attributes) number(name string) int64 {
	n, _ := strconv.ParseInt(a[name], 10, 64)
	return n
}

// otlpLogs is a batch of log records in OTLP's JSON.
type otlpLogs struct {
	ResourceLogs []struct {
		ScopeLogs []struct {
			LogRecords []struct {
				Attributes []struct {
					Key   string
					Value struct {
						StringValue           string
						IntValue, DoubleValue json.RawMessage // quoted or not, and not always a number
					}
				}
			}
		}
	}
}

func (batch otlpLogs) each(read func(attributes)) {
	for _, resource := range batch.ResourceLogs {
		for _, scope := range resource.ScopeLogs {
			for _, record := range scope.LogRecords {
				fields := attributes{}
				for _, a := range record.Attributes {
					number := cmp.Or(string(a.Value.IntValue), string(a.Value.DoubleValue))
					fields[a.Key] = cmp.Or(a.Value.StringValue, strings.Trim(number, `"`))
				}
				read(fields)
			}
		}
	}
}

// receiveTelemetry listens on loopback until ctx ends. The CLI must send the
// header, given as NAME=VALUE, so that other users of the machine can't move the
// counters. It belongs in the environment, never in a file or an argument.
func receiveTelemetry(ctx context.Context, read func(attributes)) (endpoint, header string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", "", fmt.Errorf("listening for the agent's usage: %w", err)
	}
	secret := rand.Text()
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if subtle.ConstantTimeCompare([]byte(req.Header.Get(secretHeader)), []byte(secret)) != 1 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		var batch otlpLogs
		if err := json.NewDecoder(http.MaxBytesReader(w, req.Body, logLineLimit)).Decode(&batch); err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		batch.each(read)
		_, _ = w.Write([]byte("{}"))
	})}
	safe.Go("receiving telemetry", func() { _ = server.Serve(listener) })
	safe.OnDone(ctx, "ending telemetry", func() { _ = server.Close() })
	return "http://" + listener.Addr().String(), secretHeader + "=" + secret, nil
}
