package kubernetesmetadata

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

const (
	// maxObject bounds the JSON of one pod or namespace. The API server stores none beyond 3 MB.
	maxObject = 8 << 20
	// watchLife is how long the server is asked to keep a watch open. One that outlasts it by far has gone silent.
	watchLife = 5 * time.Minute
)

// An api sends requests to the API server.
type api struct {
	root      *url.URL // up to the version
	tokenFile string
	brief     *httpclient.Client
	lasting   *httpclient.Client // for lists and watches
}

// connect reads the certificates. It sends nothing yet.
func (s *Server) connect() (*api, error) {
	trust := tlsconf.Client{CertFile: s.ClientCert, KeyFile: s.ClientKey, Insecure: !s.Verify}
	if file := s.orSecret(s.CAFile, "ca.crt"); file != "" && s.Verify {
		trust.CAFiles = []string{file}
	}
	config, err := trust.Config()
	if err != nil {
		return nil, err
	}
	root := *s.address
	root.Path = path.Join("/", root.Path)
	if path.Base(root.Path) != "api" {
		root.Path = path.Join(root.Path, "api")
	}
	client := func(answer time.Duration) *httpclient.Client {
		return httpclient.New(httpclient.Options{TLS: config, ConnectTimeout: seconds(s.OpenTimeout), AnswerTimeout: answer, KeepAlive: true})
	}
	a := &api{
		root: root.JoinPath(s.APIVersion), tokenFile: s.orSecret(s.TokenFile, "token"),
		brief: client(seconds(s.ReadTimeout)), lasting: client(watchLife * 2 / 3),
	}
	_, err = a.header()
	return a, err
}

// seconds converts a parameter, which may be absurd.
func seconds(n int) time.Duration { return time.Duration(min(max(n, 0), 1<<30)) * time.Second }

// orSecret returns the file that was given, or else the service account's if there is one.
func (s *Server) orSecret(given, name string) string {
	file := filepath.Join(s.SecretDir, name)
	if _, err := os.Stat(file); given != "" || err != nil {
		return given
	}
	return file
}

func (a *api) close() {
	a.brief.CloseIdle()
	a.lasting.CloseIdle()
}

func (a *api) header() (http.Header, error) {
	h := http.Header{"Accept": {"application/json"}}
	if user := a.root.User; user != nil {
		password, _ := user.Password()
		h.Set("Authorization", httpclient.BasicAuth(user.Username(), password))
	}
	if a.tokenFile == "" {
		return h, nil
	}
	token, err := os.ReadFile(a.tokenFile)
	if err != nil {
		return nil, err
	}
	token = bytes.TrimSpace(bytes.TrimPrefix(token, []byte("\ufeff")))
	return h, httpclient.SetHeader(h, "Authorization", "Bearer "+string(token))
}

// request gives the answer for a path to read.
func (a *api) request(ctx context.Context, client *httpclient.Client, path string, query url.Values, read func(*decoder) error) error {
	header, err := a.header()
	if err != nil {
		return err
	}
	address := a.root.JoinPath(path)
	address.RawQuery = query.Encode()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return client.Do(ctx, httpclient.Request{Method: http.MethodGet, URL: address, Header: header}, func(body io.Reader) error {
		err := read(newDecoder(body))
		if err != nil {
			cancel() // or the client would wait for the rest of a watch
		}
		return err
	})
}

// get returns one object, or nil if the server has none of that name.
func (a *api) get(ctx context.Context, name objectName) (*object, error) {
	o := new(object)
	err := a.request(ctx, a.brief, name.path(), nil, func(d *decoder) error { return d.next(o) })
	switch {
	case httpclient.Status(err) == http.StatusNotFound:
		return nil, nil
	case err == nil && o.name() != name:
		return nil, fmt.Errorf("the answer for %s is not that object", name.path())
	}
	return o, err
}

// A decoder reads a series of JSON values, each of at most maxObject bytes.
type decoder struct {
	*json.Decoder
	rest *io.LimitedReader
}

func newDecoder(r io.Reader) *decoder {
	rest := &io.LimitedReader{R: r, N: maxObject}
	return &decoder{json.NewDecoder(rest), rest}
}

func (d *decoder) next(v any) error {
	d.rest.N = maxObject
	err := d.Decode(v)
	if err != nil && d.rest.N == 0 {
		return fmt.Errorf("an object has more than %d bytes", maxObject)
	}
	return err
}

// within calls each for every member of the object or array that opening starts. A null has none.
func (d *decoder) within(opening json.Delim, each func() error) error {
	token, err := d.Token()
	if err != nil || token == nil {
		return err
	}
	if token != opening {
		return fmt.Errorf("the answer has %.40v where %v belongs", token, opening)
	}
	for d.More() {
		if err := each(); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}
