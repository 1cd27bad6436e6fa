package hdfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/lib/hdfs"
	"github.com/runnel-log/runnel/lib/kerberos"
	"github.com/runnel-log/runnel/plugin/httpclient"
)

const (
	apiRoot = "/webhdfs/v1"
	// maxAnswer bounds the JSON of an answer, which describes one file at most.
	maxAnswer = 1 << 20
)

// A webClient speaks WebHDFS.
type webClient struct {
	http     *httpclient.Client
	scheme   string
	servers  []string // host:port of each NameNode
	active   atomic.Int32
	gateway  bool // the server is HttpFS
	user     string
	kerberos *kerberos.User // may be nil

	tokenLife  time.Duration // zero if no delegation token is reused
	tokenMu    sync.Mutex
	token      string
	tokenUntil time.Time
}

// A webCall is one operation.
type webCall struct {
	method, op, path string
	query            url.Values
	body             content               // may be nil
	read             func(io.Reader) error // may be nil
}

func into(result any) func(io.Reader) error {
	return func(r io.Reader) error {
		if err := json.NewDecoder(io.LimitReader(r, maxAnswer)).Decode(result); err != nil {
			return fmt.Errorf("the answer is not WebHDFS's: %w", err)
		}
		return nil
	}
}

func (w *webClient) Size(ctx context.Context, path string) (int64, error) {
	var answer struct{ FileStatus struct{ Length int64 } }
	err := w.ask(ctx, webCall{method: http.MethodGet, op: "GETFILESTATUS", path: path, read: into(&answer)})
	return answer.FileStatus.Length, err
}

func (w *webClient) Truncate(ctx context.Context, path string, size int64) (bool, error) {
	var answer struct{ Boolean bool }
	err := w.ask(ctx, webCall{method: http.MethodPost, op: "TRUNCATE", path: path, query: url.Values{"newlength": {strconv.FormatInt(size, 10)}}, read: into(&answer)})
	return answer.Boolean, err
}

func (w *webClient) Remove(ctx context.Context, path string) error {
	return w.ask(ctx, webCall{method: http.MethodDelete, op: "DELETE", path: path})
}

func (w *webClient) create(ctx context.Context, path string, overwrite bool, c content) error {
	return w.transfer(ctx, webCall{method: http.MethodPut, op: "CREATE", path: path, query: url.Values{"overwrite": {strconv.FormatBool(overwrite)}}, body: c})
}

func (w *webClient) append(ctx context.Context, path string, c content) error {
	return w.transfer(ctx, webCall{method: http.MethodPost, op: "APPEND", path: path, body: c})
}

func (w *webClient) Read(ctx context.Context, path string, offset, length int64, to io.Writer) error {
	query := url.Values{"offset": {strconv.FormatInt(offset, 10)}, "length": {strconv.FormatInt(length, 10)}}
	return w.transfer(ctx, webCall{method: http.MethodGet, op: "OPEN", path: path, query: query, read: func(r io.Reader) error {
		_, err := io.CopyN(to, r, length)
		return err
	}})
}

// Reclaim appends nothing. WebHDFS cannot take a lease away, but an append does so once the writer has been silent for a minute.
func (w *webClient) Reclaim(ctx context.Context, path string) (bool, error) {
	err := w.append(ctx, path, httpclient.Bytes(nil))
	if errors.Is(err, hdfs.ErrLeased) {
		return false, nil
	}
	return err == nil, err
}

func (w *webClient) Close() {
	w.http.CloseIdle()
	w.kerberos.Close()
}

// transfer carries out a call whose data passes through a DataNode, and tries others if that is dead.
func (w *webClient) transfer(ctx context.Context, c webCall) error {
	const mostNodes = 4
	query := url.Values{}
	maps.Copy(query, c.query)
	c.query = query
	if w.gateway {
		if c.body != nil {
			query.Set("data", "true")
		}
		return w.ask(ctx, c)
	}
	var dead []string
	for {
		to, err := w.locate(ctx, c)
		if err != nil {
			return err
		}
		err = w.send(ctx, to, c, false)
		if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "dial" || len(dead) == mostNodes {
			return err
		}
		dead = append(dead, to.Hostname())
		query.Set("excludedatanodes", strings.Join(dead, ",")) // a NameNode goes on offering a dead one for ten minutes
	}
}

// locate returns where the NameNode sends a call.
func (w *webClient) locate(ctx context.Context, c webCall) (*url.URL, error) {
	if w.tokenLife > 0 {
		token, err := w.delegationToken(ctx)
		if err != nil {
			return nil, err
		}
		c.query.Set("delegation", token)
	}
	c.body, c.read = nil, nil
	err := w.ask(ctx, c)
	redirect, ok := errors.AsType[*httpclient.StatusError](err)
	switch {
	case err == nil:
		return nil, errors.New("the server does not name a DataNode; if it is HttpFS, set httpfs true")
	case !ok || redirect.Code != http.StatusTemporaryRedirect:
		return nil, err
	}
	to, err := url.Parse(redirect.Location)
	if err != nil || to.Scheme != w.scheme && to.Scheme != "https" { // neither error may show the token in it
		return nil, fmt.Errorf("the NameNode redirects to something that is no %s address", w.scheme)
	}
	return to, nil
}

func (w *webClient) delegationToken(ctx context.Context) (string, error) {
	w.tokenMu.Lock()
	token, fresh := w.token, time.Now().Before(w.tokenUntil)
	w.tokenMu.Unlock()
	if fresh {
		return token, nil
	}
	var answer struct{ Token struct{ URLString string } }
	if err := w.ask(ctx, webCall{method: http.MethodGet, op: "GETDELEGATIONTOKEN", path: "/", query: url.Values{"renewer": {w.user}}, read: into(&answer)}); err != nil {
		return "", err
	}
	w.keepToken(answer.Token.URLString, w.tokenLife)
	return answer.Token.URLString, nil
}

func (w *webClient) keepToken(token string, life time.Duration) {
	w.tokenMu.Lock()
	defer w.tokenMu.Unlock()
	w.token, w.tokenUntil = token, time.Now().Add(life)
}

// ask sends a call to the active NameNode, trying each once.
func (w *webClient) ask(ctx context.Context, c webCall) error {
	query := url.Values{"op": {c.op}}
	maps.Copy(query, c.query)
	hasToken := query.Get("delegation") != "" // which Hadoop refuses beside other credentials
	if w.user != "" && !hasToken {
		query.Set("user.name", w.user)
	}
	var errs []error
	first := int(w.active.Load())
	for i := range w.servers {
		at := (first + i) % len(w.servers)
		to := &url.URL{Scheme: w.scheme, Host: w.servers[at], Path: apiRoot + c.path, RawPath: apiRoot + escapePath(c.path), RawQuery: query.Encode()}
		err := w.send(ctx, to, c, w.kerberos != nil && !hasToken)
		if isFromActive(err) {
			w.active.Store(int32(at))
			return err
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// isFromActive reports whether the outcome of a call shows that it reached the active NameNode.
func isFromActive(err error) bool {
	if _, isException := errors.AsType[*hdfs.Exception](err); isException {
		return !errors.Is(err, hdfs.ErrStandby)
	}
	return err == nil || httpclient.Status(err) == http.StatusTemporaryRedirect
}

// escapePath leaves none of + ; = as they are, since Hadoop's servers give them meanings.
func escapePath(path string) string {
	return strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(path))
}

func (w *webClient) send(ctx context.Context, to *url.URL, c webCall, negotiate bool) error {
	header := http.Header{"X-Xsrf-Header": {"runnel"}} // for clusters that guard against forged requests from browsers
	if c.body != nil {
		header.Set("Content-Type", "application/octet-stream")
	}
	if negotiate {
		proof, err := w.kerberos.Negotiate(to.Hostname())
		if err != nil {
			return err
		}
		header.Set("Authorization", proof)
	}
	err := w.http.Do(ctx, httpclient.Request{Method: c.method, URL: to, Header: header, Body: c.body}, c.read)
	if err == nil {
		return nil
	}
	if answer, ok := errors.AsType[*httpclient.StatusError](err); ok {
		if answer.Code == http.StatusUnauthorized || answer.Code == http.StatusForbidden && strings.Contains(strings.ToLower(answer.Excerpt), "token") {
			w.keepToken("", 0)
		}
		if class := member(answer.Excerpt, "exception"); class != "" {
			err = fmt.Errorf("%s: %w", to.Host, hdfs.NewException(class, member(answer.Excerpt, "message")))
		}
	}
	return fmt.Errorf("%s at %w", c.op, err)
}

// member finds the first line of a string in JSON that may be cut short, as a stack trace is.
func member(text, name string) string {
	_, rest, _ := strings.Cut(text, `"`+name+`"`)
	rest, found := strings.CutPrefix(strings.TrimLeft(rest, ": "), `"`)
	if !found {
		return ""
	}
	var value strings.Builder
	for escaped := false; rest != ""; rest = rest[1:] {
		switch c := rest[0]; {
		case escaped && c == 'n', !escaped && c == '"':
			return value.String()
		case !escaped && c == '\\':
			escaped = true
		default:
			escaped = false
			value.WriteByte(c)
		}
	}
	return value.String()
}
